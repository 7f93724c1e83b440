package runner

// jobserver is never open on Windows, where ctest joins none either.
type jobserver struct{}

func openJobserver(string) *jobserver { return nil }

func (*jobserver) take(int) int { return 0 }

func (*jobserver) keep(int) {}

func (*jobserver) close() {}
