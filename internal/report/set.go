package report

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"ctestrun/internal/disk/atomicfile"
	"ctestrun/internal/junit"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// Set is the reports of a run, which are its own from the first moment to the last.
type Set struct {
	strict bool
	claims []*claim
	junit  map[string]*suites // by the path that was asked for
}

// suites are those that go into one JUnit report.
type suites struct {
	names    []string
	parallel int
	// untroubled counts those that ran to their end with nothing broken.
	untroubled int
}

// NewSet begins with the reports of the whole run.
func NewSet(paths map[string]string, strict bool) *Set {
	s := &Set{strict: strict, junit: map[string]*suites{}}
	for _, file := range Files(paths, strict) {
		s.claims = append(s.claims, &claim{File: file, wanted: file.Path})
	}
	return s
}

// AddSuite has a suite reported at path, which is the default one unless chosen.
func (s *Set) AddSuite(path string, chosen bool, name string, parallel int) {
	if s.junit[path] == nil {
		s.junit[path] = &suites{}
		s.claims = append(s.claims, &claim{File: Files(map[string]string{JUnit: path}, s.strict)[0], wanted: path, onlyOurs: !chosen})
	}
	s.junit[path].names, s.junit[path].parallel = append(s.junit[path].names, name), max(s.junit[path].parallel, parallel)
}

func (s *Set) regularFiles() (files []File) {
	for _, c := range s.claims {
		if !isStream(c.Path) {
			files = append(files, c.File)
		}
	}
	return files
}

// Claim replaces each report with one of a run that did not finish. That finds
// an unwritable path at once, and if we are killed, no older report passes for ours.
func (s *Set) Claim(unfinished *result.Run) error {
	if err := RefuseClashes(s.regularFiles(), nil); err != nil {
		return err
	}
	for _, c := range s.claims {
		c.place()
		c.removeOlderDetours()
		removePasses(c.Path)
	}
	written, err := Write(s.regularFiles(), unfinished)
	if err == nil {
		return nil
	}
	// The disk may be too full to replace an older report.
	for _, file := range s.regularFiles() {
		if info, err := os.Stat(file.Path); err == nil && info.Mode().IsRegular() && !slices.Contains(written, file.Path) {
			target, _ := filepath.EvalSymlinks(file.Path)
			_ = os.Remove(target) // the run fails either way
		}
	}
	return fault.Broken(fmt.Errorf("cannot write the report: %w", err), "name a path that can be written")
}

// Release gives up the paths.
func (s *Set) Release() {
	for _, c := range s.claims {
		c.release()
	}
}

// Detours says of each report that is not where it was expected why.
func (s *Set) Detours() (notes []string) {
	for _, c := range s.claims {
		if c.Path != c.wanted {
			notes = append(notes, fmt.Sprintf("%s %s, so the report is %s", c.wanted, c.obstacle, filepath.Base(c.Path)))
		}
	}
	return notes
}

// PathFor is where the report that was asked for at path is for now.
func (s *Set) PathFor(path string) string {
	if i := slices.IndexFunc(s.claims, func(c *claim) bool { return c.wanted == path }); i >= 0 {
		return s.claims[i].Path
	}
	return path
}

// Untroubled keeps the troubles of other suites out of the report of one that had none.
func (s *Set) Untroubled(path string) {
	if report := s.junit[path]; report != nil {
		report.untroubled++
	}
}

// passPath names the report of a single pass. It does not end in .xml, or CI would count its failures too.
func passPath(report string, retries bool) string {
	prefix := "parallel-"
	if retries {
		prefix = "retry-"
	}
	return filepath.Join(filepath.Dir(report), prefix+filepath.Base(report)+".intermediate")
}

// Companions are the files that a run makes and removes beside a report.
func Companions(report string) []string {
	return []string{atomicfile.LockOf(report), passPath(report, false), passPath(report, true)}
}

func removePasses(report string) {
	_ = os.Remove(passPath(report, false)) // most often there is none
	_ = os.Remove(passPath(report, true))
}

// Write writes every report, and beside each JUnit report its single passes. Streams are left out unless it is the last time.
func (s *Set) Write(run *result.Run, last bool) (written []string, err error) {
	var files, passes []File
	for _, c := range s.claims {
		c.place()
		file, stream := c.File, isStream(c.Path)
		if c.Flag == JUnit {
			file.part = s.partOf(run, s.junit[c.wanted])
		}
		if last || !stream {
			files = append(files, file)
		}
		for _, retries := range []bool{false, true} {
			if c.Flag != JUnit || stream {
				break
			}
			if pass := junit.Pass(file.part, retries); len(pass.Tests) > 0 {
				passes = append(passes, File{c.Format, passPath(c.Path, retries), pass})
			}
		}
	}
	var passesErr error
	var writing sync.WaitGroup
	writing.Go(func() { _, passesErr = Write(passes, run) })
	written, err = Write(files, run)
	writing.Wait()
	if err = errors.Join(err, passesErr); err != nil {
		err = fmt.Errorf("cannot write the report: %w", err)
	}
	return written, err
}

func (s *Set) partOf(run *result.Run, of *suites) *result.Run {
	if len(s.junit) == 1 {
		return run
	}
	part := run.Only(func(suite string) bool { return slices.Contains(of.names, suite) })
	part.Parallel = of.parallel
	if of.untroubled == len(of.names) {
		part.Stop, part.Problems, part.Steps = result.Stop{}, nil, nil
	}
	// Whether anything was tested is asked of the whole call, not of each suite.
	if part.Verdict().Exit == result.ExitNoTests && len(run.Empty) == 0 && run.Verdict().Exit != result.ExitNoTests {
		part.Policy.NoTests = "ignore"
	}
	return part
}
