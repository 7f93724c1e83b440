package engine

import (
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
)

// noteLacks finds out whether the tree needs -C or a build. records are those of the plan's tests.
func (r *run) noteLacks(tree *ctest.Tree, p *plan.Plan, records []result.Test) {
	build, unbuilt := result.Build{Tree: tree.Dir, Config: tree.Options.BuildConfig}, false
	for i := range p.Tests {
		switch kind := records[i].Outcome().Kind; {
		case kind == ctest.KindMissingExecutable:
			unbuilt = unbuilt || tree.Builds(&p.Tests[i])
		case kind == ctest.KindMissingConfiguration && r.lacks.Configs == nil:
			if configs, built := tree.Configs(&p.Tests[i]); len(configs) > 0 {
				r.lacks.Configs, build.Config, unbuilt = configs, configs[0], unbuilt || !built
			}
		}
	}
	if unbuilt && !slices.Contains(r.lacks.Unbuilt, build) {
		r.lacks.Unbuilt = append(r.lacks.Unbuilt, build)
	}
}

// prescribe gives tests that lacked cores the code that declares them.
func (r *run) prescribe(starved []history.Starvation) {
	for i, s := range starved {
		var tests []*ctest.Test
		for _, p := range r.plans {
			for k := range p.Tests {
				if test := &p.Tests[k]; test.Number > 0 && slices.Contains(s.Tests, test.Name) {
					tests = append(tests, test)
				}
			}
		}
		slices.SortStableFunc(tests, func(a, b *ctest.Test) int { return strings.Compare(a.Name, b.Name) })
		tests = slices.CompactFunc(tests, func(a, b *ctest.Test) bool { return a.Name == b.Name && a.Folder == b.Folder })
		starved[i].Fix = ctest.SettingCode(tests, "PROCESSORS", strconv.Itoa(s.Processors))
	}
}
