package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/command"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/models"
	"ctestrun/internal/plan"
	"ctestrun/internal/proc/environ"
)

// build makes the suite that a part stands for.
func (l *loader) build(p part) (Suite, error) {
	r, err := l.read(p.section)
	if err != nil {
		return Suite{}, err
	}
	s := r.suite
	s.Name, s.Deadline, s.CommandsOnly = p.name, p.deadline, !p.ctestTests
	s.TestDir, s.partial = l.testDir(p)
	s.Parallel, s.ParallelChosen, s.Retries = r.level.tests, r.level.chosen, r.retryPasses()
	s.Options.ResourceSpecFile = resolve(s.TestDir, s.Options.ResourceSpecFile)
	if err := r.readSelection(&s, l.file.catalog); err != nil {
		return Suite{}, err
	}

	x := l.expander(p.section, r, &s, "")
	s.JUnit, s.JUnitChosen = resolve(s.TestDir, l.reportName(r, &s)), r.suite.JUnit != ""
	s.Env = r.env
	for _, section := range l.file.sectionsOf(p.section) {
		s.Env = environ.List(s.Env).With(x.variables(s.Env, section.env)...)
		s.Needs = append(s.Needs, x.requests(section.needs)...)
		s.Requires = combine(s.Requires, x.requirements(section.requires))
	}
	wrap := wrapper{r.wrap, r.raw.last("wrap")}
	if inFile := cmp.Or(p.wrap, l.file.top.wrap); inFile != nil && !l.overridden("wrap") {
		wrap = *inFile
	}
	s.Wrap = l.findWrapper(wrap, x, s.Env)
	l.addRules(&s, p.section, x)
	for _, c := range p.commands {
		s.Commands = append(s.Commands, x.command(c, s.Env))
	}
	l.addModels(&s, p.section, r)
	if !p.ctestTests && len(p.commands) == 0 {
		s.Needs, s.ModelNeeds = nil, nil // there is nothing to prepare for
	}
	return s, nil
}

// retryPasses is 0 by default where a retry could explain nothing, or would undo --repeat until-fail.
func (r *reading) retryPasses() int {
	serial := r.level.tests == 1 && (r.level.chosen || !r.call.Slurm)
	switch {
	case r.retries != nil:
		return *r.retries
	case serial, strings.HasPrefix(r.suite.Options.Repeat, "until-fail:"):
		return 0
	}
	return 1
}

// readSelection gives the suite the filters and models of the call, within its own.
func (r *reading) readSelection(s *Suite, catalog models.Catalog) (err error) {
	if s.Filter, err = r.filter(s.TestDir); err != nil {
		return err
	}
	own, err := r.own.filter(s.TestDir)
	if err != nil {
		return err
	}
	s.Filter.Within = &own
	if s.ownModels, err = catalog.Choose(r.own.models, slices.Concat(r.own.variants, r.variants)); err != nil {
		return err
	}
	s.Models, err = catalog.Narrow(s.ownModels, r.models)
	return err
}

// filter reads the files that select tests. As in ctest, their paths start at the test directory.
func (v *flatValues) filter(testDir string) (f plan.Filter, err error) {
	f = v.suite.Filter
	failed := func(name string) error { return located(v.raw.last(name).place, err) }
	if v.names != "" {
		if f.Names, err = readNames(resolve(testDir, v.names)); err != nil {
			return f, failed("tests-from-file")
		}
	}
	if v.excludedNames != "" {
		if f.ExcludeNames, err = readNames(resolve(testDir, v.excludedNames)); err != nil {
			return f, failed("exclude-from-file")
		}
	}
	if f.Positions, err = readPositions(v.positions, testDir); err != nil {
		return f, failed("tests-information")
	}
	return f, nil
}

const defaultReport = "results-{suite}-{models}-{variants}.xml"

// reportName fills in the name from the file, or the default. One from a flag, variable or preset is literal.
func (l *loader) reportName(r *reading, s *Suite) string {
	name := r.suite.JUnit
	if name != "" && !r.raw.last("output-junit").inFile {
		return name
	}
	replacements := []string{"{root}", l.file.root}
	for placeholder, names := range map[string][]string{
		"{suite}": {s.Name}, "{models}": s.Models.ModelNames(), "{variants}": s.Models.VariantNames(),
	} {
		joined := strings.Map(fileNameRune, strings.Join(names, "-"))
		if joined == "" {
			replacements = append(replacements, "-"+placeholder, "")
		}
		replacements = append(replacements, placeholder, joined)
	}
	return filepath.FromSlash(strings.NewReplacer(replacements...).Replace(cmp.Or(name, defaultReport)))
}

// fileNameRune replaces what some system does not allow in a file's name.
func fileNameRune(r rune) rune {
	if r < ' ' || strings.ContainsRune(`/\:*?"<>|`, r) {
		return '_'
	}
	return r
}

// addModels adds what the models say of steps.
func (l *loader) addModels(s *Suite, section *section, r *reading) {
	for _, model := range s.Models.Models {
		if extras := l.file.models[model.Name]; len(extras.needs) > 0 {
			if s.ModelNeeds == nil {
				s.ModelNeeds = map[string][]steps.Request{}
			}
			s.ModelNeeds[model.Name] = l.expander(section, r, s, model.Name).requests(extras.needs)
		}
	}
}

func combine(a, b command.Requirements) command.Requirements {
	return command.Requirements{
		Files:    slices.Concat(a.Files, b.Files),
		Commands: slices.Concat(a.Commands, b.Commands),
		Env:      slices.Concat(a.Env, b.Env),
		GPUs:     max(a.GPUs, b.GPUs),
		Nodes:    max(a.Nodes, b.Nodes),
	}
}
