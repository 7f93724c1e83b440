// Package footprint says what a test saw of the files around it and what it left, and whether that is still so.
package footprint

// Look is how closely a test has looked at a path. Times and owners differ in each checkout, so they are left out.
type Look uint8

// The ways to look.
const (
	Probe  Look = iota // whether it is there, its kind and permissions, a file's size and a link's target
	List               // also a folder's names
	Read               // also a file's content
	Stat               // like Read, but a large file counts by its inode and times
	Device             // not at the path, but at the models and drivers of the machine's GPUs
)

// Absent is the state of a path at which there is nothing.
const Absent = ""

// Fact is one thing that a test has seen, or left. No link leads to its path.
type Fact struct {
	Path  string
	Look  Look
	State string
	// Left says that the test writes to the path.
	Left bool
}

// Footprint is what one run of a test depended on. As long as its facts hold, another would do the same and change nothing.
type Footprint struct {
	Facts []Fact
	// Refusal says why that is not so, if it is not. Lasting says that the same inputs will bring the same refusal.
	Refusal string
	Lasting bool
	// Hampered says that tracing has changed what the test could do, so not even a pass counts.
	Hampered bool
}

// Difference says in words that a fact has given way to another state.
func (f Fact) Difference(now string) string {
	switch {
	case f.Look == Device:
		return "the GPUs or their driver have changed"
	case f.Left && f.State != Absent:
		return f.Path + " is not as the test left it"
	case now == Absent:
		return f.Path + " is gone"
	case f.State == Absent:
		return f.Path + " has appeared"
	case f.Look == List:
		return "the names in " + f.Path + " have changed"
	}
	return f.Path + " has changed"
}
