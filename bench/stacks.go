package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// stacks compares runs that fail with and without their stacks.
func (b *bench) stacks() (all []scenario) {
	const limit = 500 * time.Millisecond
	source, _ := filepath.Abs("testdata/stacks/trouble.cpp") // the compiler says what is wrong
	count := b.size(100)
	for _, kind := range []struct {
		name, work, way string
		tests           int
	}{
		{"threads", "A test that hangs in 64 threads", "crowd", 1},
		{"hangs", fmt.Sprintf("%d tests that hang", count), "deadlock", count},
		{"crashes", fmt.Sprintf("%d tests that crash", count), "null", count},
	} {
		s := scenario{peer: b.ours(16, "--retries", "0", "--stacks", "off")}
		s.peer.name, s.peer.mayFail = "--stacks off", true
		s.input = func(dir string) error {
			program, tests := filepath.Join(dir, "trouble"), ""
			if said, err := exec.Command("c++", "-g", "-pthread", source, "-o", program).CombinedOutput(); err != nil {
				return fmt.Errorf("%w\n%s", err, said)
			}
			for i := range kind.tests {
				tests += fmt.Sprintf("add_test(t%d trouble %s)\nset_tests_properties(t%[1]d PROPERTIES TIMEOUT %[3]g)\n", i, kind.way, limit.Seconds())
			}
			return writeFiles(dir, map[string]string{"CTestTestfile.cmake": tests})
		}
		for _, tool := range []string{"eu-stack", "gdb", "lldb"} {
			r := row{name: "stacks-" + kind.name + "-" + tool, work: kind.work + ", with " + tool, ours: b.ours(16, "--retries", "0", "--stacks", tool)}
			if r.ours.mayFail = true; kind.tests == 1 {
				r.note = func(without, with time.Duration) string { return target("3 s", with-without < 3*time.Second) }
			}
			if _, err := exec.LookPath(tool); err == nil {
				s.rows = append(s.rows, r)
			}
		}
		all = append(all, s)
	}
	return all
}
