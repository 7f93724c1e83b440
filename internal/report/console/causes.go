package console

import (
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// manyFailures is how many tests must fail on one assertion to be shown as one.
// A few may only share a helper, and each one's output is then worth seeing.
const manyFailures = 5

// sharedCause words what an attempt may have in common with those of other tests. It is empty if nothing tells the cause.
func sharedCause(a *result.Attempt) string {
	switch {
	case a.Moot != "":
	case a.Kind == ctest.KindMissingExecutable:
		return "their programs are missing"
	case a.Status == result.Error:
		return reason(a)
	case a.Status == result.Failed:
		if assertion := result.FirstAssertion(a.Output); assertion.Text != "" && strings.Contains(a.Message, assertion.String()) {
			return reason(a)
		}
	}
	return ""
}

// byCause keeps, of the failures that share a cause, only the first, and gives it the names of all.
func byCause(failures []finding) (distinct []finding) {
	causes, names := make([]string, len(failures)), map[string][]string{}
	for i, f := range failures {
		if f.test != nil {
			causes[i] = sharedCause(f.attempt)
			names[causes[i]] = append(names[causes[i]], f.name)
		}
	}
	shown := map[string]bool{}
	for i, f := range failures {
		cause := causes[i]
		if n := len(names[cause]); cause != "" && (n >= manyFailures || n > 1 && f.attempt.Status == result.Error) {
			if shown[cause] {
				continue
			}
			shown[cause], f.alike = true, &group{cause, names[cause]}
		}
		distinct = append(distinct, f)
	}
	return distinct
}

// printFixes says what a tree needs before its tests can run.
func (c *Console) printFixes(lacks result.Lacks) {
	if len(lacks.Configs) > 0 {
		c.print(c.style.line(yellow, "Fix", "choose a configuration with -C: the tree has "+Printable(phrase.SomeOf(lacks.Configs, maxRemarks))))
	}
	for _, build := range lacks.Unbuilt {
		argv := []string{"cmake", "--build", build.Tree}
		if build.Config != "" {
			argv = append(argv, "--config", build.Config)
		}
		c.print(c.style.line(yellow, "Fix", "build the tests: "+CommandLine(argv...)))
	}
}
