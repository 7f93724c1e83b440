package cases

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

var sharedKeeper = sync.OnceValues(proc.NewKeeper)

// project is testdata/batch, built for one framework and listed by a real ctest.
type project struct {
	Programs
	tree *ctest.Tree
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func build(t *testing.T, framework, prefix string) *project {
	t.Helper()
	dir, keeper := testkit.Cases(t, framework, prefix), must(sharedKeeper())
	program := ctest.Program{Path: must(exec.LookPath("ctest")), Env: os.Environ(), Keeper: keeper, Self: testkit.Binary(t), Scratch: t.TempDir()}
	tree := must(ctest.Open(t.Context(), program, dir, ctest.Options{}))
	if err := tree.List(t.Context()); err != nil {
		t.Fatal(err)
	}
	return &project{tree: tree}
}

func (p *project) tests(t *testing.T, names ...string) []*ctest.Test {
	t.Helper()
	var tests []*ctest.Test
	for _, name := range names {
		i := slices.IndexFunc(p.tree.Tests, func(test ctest.Test) bool { return test.Name == name })
		if i < 0 {
			t.Fatalf("the project has no test %q", name)
		}
		tests = append(tests, &p.tree.Tests[i])
	}
	return tests
}

// listener hands on the lines of one test and keeps ctest's judgement.
type listener struct {
	line    func([]byte)
	attempt result.Attempt
}

func (*listener) Announced(int)             {}
func (*listener) Launched()                 {}
func (*listener) PassedOver()               {}
func (l *listener) Printed(text []byte)     { l.line(bytes.TrimSuffix(text, []byte("\n"))) }
func (l *listener) Judged(a result.Attempt) { l.attempt = a }

// judge has ctest run one test. If hangs says so of a line, the test is ended as one that timed out.
func (p *project) judge(t *testing.T, test ctest.Test, hangs func(line []byte) bool) result.Attempt {
	t.Helper()
	program := p.tree.Program
	job := ctest.Job{Program: program.Path, Site: p.tree.Site, Env: program.Env, Tests: []ctest.Test{test}}
	dir := must(job.Write(t.TempDir()))
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	process := must(program.Keeper.Start(proc.Spec{Argv: dir.Command(time.Now()), Dir: dir.Path, Stdout: w, Stderr: w}))
	w.Close()
	killed := false
	l := &listener{line: func(line []byte) {
		if hangs(line) {
			killed = true
			process.KillChildren()
		}
	}}
	must(r.WriteTo(dir.Stream(l)))
	process.Wait()
	if killed {
		l.attempt.Kind = result.KindTimeout
	}
	return l.attempt
}

// batch runs the tests as one batch. A case whose name says that it hangs is timed out as it starts.
func (p *project) batch(t *testing.T, tests []*ctest.Test) []Verdict {
	t.Helper()
	scratch := filepath.Join(t.TempDir(), "a folder")
	if err := os.Mkdir(scratch, 0o700); err != nil {
		t.Fatal(err)
	}
	b := must(p.New(tests, scratch, ctest.Limits{}))
	return b.Finish(p.judge(t, b.Test(), func(line []byte) bool {
		i := b.Line(line, time.Now())
		return i >= 0 && isHanging(tests[i])
	}))
}

func isHanging(test *ctest.Test) bool { return strings.HasSuffix(strings.ToLower(test.Name), "hangs") }

func (p *project) alone(t *testing.T, test *ctest.Test) result.Status {
	t.Helper()
	if isHanging(test) {
		return result.Failed
	}
	return p.judge(t, *test, func([]byte) bool { return false }).Status
}

// describe sums up verdicts as words such as "done:passed" and "alone:failed:Crash".
func describe(verdicts []Verdict) string {
	var words []string
	for _, v := range verdicts {
		word := map[Next]string{Alone: "alone", Again: "again", Done: "done"}[v.Next]
		if v.Unconfirmed {
			word = "unconfirmed"
		}
		if a := v.Attempt; a != nil {
			word += ":" + string(a.Status)
			if a.Status == result.Failed && a.Kind != "" {
				word += ":" + a.Kind
			}
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
