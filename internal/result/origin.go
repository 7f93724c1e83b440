package result

// Origin is what tells a merge whether one run can be a retry of another.
type Origin struct {
	Builds []Build `json:"builds,omitempty"`
	// RerunFailed marks a run of --rerun-failed.
	RerunFailed bool `json:"rerunFailed,omitempty"`
	// Mixed marks a merge in which a test failed in one run, and ran in another that was no retry of it.
	Mixed bool `json:"mixed,omitempty"`
}

// Build says what a suite tested. What is not known is empty.
type Build struct {
	Suite  string `json:"suite,omitempty"`
	Tree   string `json:"tree,omitempty"`
	Config string `json:"config,omitempty"` // ctest's -C
	Name   string `json:"name,omitempty"`   // the BuildName in ctest's own report
}

// Lacks is what kept the tests of a run's trees from running at all.
type Lacks struct {
	// Configs are those of a tree that needs -C, the likeliest first.
	Configs []string
	Unbuilt []Build
}
