package result

// Launch is how a test is started, for a person to do the same. It is shown and never stored, since it holds the test's variables.
type Launch struct {
	Dir  string
	Argv []Word
	// Env and Unset are what the test's environment has on top of the inherited one.
	Env   []Variable
	Unset []string
}

// Variable is one that a test sets.
type Variable struct {
	Name  string
	Value Word
}

// Word is an argument or a value.
type Word []Piece

// Piece is text, or the name of an inherited variable that stands in for its value.
type Piece struct {
	Text      string
	Inherited bool
}
