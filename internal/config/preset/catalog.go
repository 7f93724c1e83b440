package preset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/disk/textfile"
	"ctestrun/internal/result/fault"
)

// The versions of the file format at which something that matters here changed.
const (
	versionIncludeMacros = 7
	versionOwnFileDir    = 12
	newestVersion        = 12 // that of CMake 4.4
)

const maxFileSize = 64 << 20

// catalog is every preset of a project.
type catalog struct {
	source     Source
	configures map[string]*configurePreset
	tests      map[string]*testPreset
	visible    []string        // the test presets that are not hidden, as the files order them
	finished   map[string]bool // by real path; false while a file's includes are being read
}

func newCatalog(source Source) *catalog {
	return &catalog{source: source, configures: map[string]*configurePreset{}, tests: map[string]*testPreset{}, finished: map[string]bool{}}
}

// In reports whether a folder has a file of presets.
func In(dir string) bool { return len(filesIn(dir)) > 0 }

func filesIn(dir string) []string {
	return slices.DeleteFunc([]string{filepath.Join(dir, "CMakeUserPresets.json"), filepath.Join(dir, "CMakePresets.json")}, func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
}

func readCatalog(source Source) (*catalog, error) {
	roots := []string{absolute(source.Dir, source.File)}
	if source.File == "" {
		roots = filesIn(source.Dir)
	}
	if len(roots) == 0 {
		return nil, fault.Usage(fmt.Errorf("no CMakePresets.json or CMakeUserPresets.json in %s", source.Dir),
			"presets lie at the top of the source tree, so run there or below")
	}
	c := newCatalog(source)
	for _, path := range roots {
		if err := c.read(path); err != nil {
			return nil, fault.Usage(err, "")
		}
	}
	return c, nil
}

// read adds a file and those that it includes, each only once.
func (c *catalog) read(path string) error {
	realPath, err := filepath.EvalSymlinks(path)
	if err != nil {
		return fmt.Errorf("cannot read presets: %w", err)
	}
	if finished, begun := c.finished[realPath]; finished {
		return nil
	} else if begun {
		return fmt.Errorf("%s includes itself", path)
	}
	c.finished[realPath] = false

	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return fmt.Errorf("cannot read presets: %w", err)
	}
	includes, err := c.add(path, []byte(text))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, included := range includes {
		if err := c.read(included); err != nil {
			return err
		}
	}
	c.finished[realPath] = true
	return nil
}

// add takes in one file's presets and returns the paths that it includes.
func (c *catalog) add(path string, data []byte) (includes []string, err error) {
	file, err := parse(data)
	if err != nil {
		return nil, err
	}
	for i := range file.ConfigurePresets {
		if err := register(c.configures, &file.ConfigurePresets[i], path); err != nil {
			return nil, err
		}
	}
	for i := range file.TestPresets {
		test := &file.TestPresets[i]
		if err := register(c.tests, test, path); err != nil {
			return nil, err
		}
		if !test.Hidden {
			c.visible = append(c.visible, test.Name)
		}
	}
	if file.Version >= versionOwnFileDir {
		file.bindFileDir(filepath.ToSlash(filepath.Dir(path)))
	}

	macros := c.fileMacros(path)
	for _, included := range file.Include {
		if file.Version >= versionIncludeMacros {
			included = macros.expand(included)
		}
		includes = append(includes, absolute(filepath.Dir(path), included))
	}
	return includes, macros.err
}

func register[P heir[P]](all map[string]P, preset P, path string) error {
	c := preset.base()
	if other, taken := all[c.Name]; taken {
		return fmt.Errorf("preset %q is already defined in %s", c.Name, other.base().file)
	}
	if _, unnamed := c.Environment[""]; unnamed || c.Name == "" {
		return errors.New("a preset or one of its variables has no name")
	}
	c.file, all[c.Name] = path, preset
	return nil
}

type presetsFile struct {
	Version          int
	Include          []string
	ConfigurePresets []configurePreset
	TestPresets      []testPreset
}

func parse(data []byte) (*presetsFile, error) {
	var file presetsFile
	err := json.Unmarshal(data, &file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if file.Version > newestVersion {
		return nil, fmt.Errorf("version %d is newer than this ctestrun reads (%d); name the tree with --test-dir instead", file.Version, newestVersion)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ReplaceAll(wrong.Field, ".common.", "."), "the file"), wrong.Value)
	}
	if err != nil {
		return nil, err
	}
	if file.Version < 1 {
		return nil, errors.New(`"version" is missing`)
	}
	return &file, checkFields(data)
}

// checkFields refuses a misspelt field of a test preset, as ctest does, since ignoring one would run other tests than were meant.
func checkFields(data []byte) error {
	var file struct{ TestPresets []map[string]json.RawMessage }
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	known := strings.Fields(`name hidden inherits condition vendor displayName description environment configurePreset
		inheritConfigureEnvironment configuration overwriteConfigurationFile output filter execution $comment`)
	for _, preset := range file.TestPresets {
		for _, field := range slices.Sorted(maps.Keys(preset)) {
			if !slices.Contains(known, field) {
				return fault.Usage(fmt.Errorf("test preset %s has an unknown field %q", preset["name"], field),
					fault.DidYouMean(field, known)+"cmake-presets(7) lists the fields")
			}
		}
	}
	return nil
}

// bindFileDir makes ${fileDir} mean this file's folder in presets that inherit
// from it too. ctest does so only for a field with no other macro, and not in
// the environment or a condition.
func (f *presetsFile) bindFileDir(dir string) {
	bind := func(fields ...*string) {
		for _, field := range fields {
			only := macros{builtin: map[string]string{"fileDir": dir}}
			if bound := only.expand(*field); only.err == nil && !strings.Contains(*field, "env{") {
				*field = bound
			}
		}
	}
	for i := range f.ConfigurePresets {
		bind(&f.ConfigurePresets[i].BinaryDir)
	}
	for i := range f.TestPresets {
		p := &f.TestPresets[i]
		for i := range p.OverwriteConfigurationFile {
			bind(&p.OverwriteConfigurationFile[i])
		}
		bind(&p.Output.OutputLogFile, &p.Output.OutputJUnitFile, &p.Execution.ResourceSpecFile)
		if include := p.Filter.Include; include != nil && include.Index != nil {
			bind((*string)(include.Index))
		}
	}
}
