// Package preset resolves CMake's test presets into the directory, environment
// and ctest flags that they stand for.
package preset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/result/fault"
)

// Source says where presets come from.
type Source struct {
	Dir  string   // the source directory, absolute
	File string   // ctest's --presets-file; "" reads CMakeUserPresets.json and CMakePresets.json
	Env  []string // the environment that $env{} and $penv{} see
}

// Preset is a resolved test preset.
type Preset struct {
	TestDir string   // absolute
	Env     []string // NAME=VALUE, to set on top of the environment. As in ctest, null unsets nothing
	// Args are ctest flags, each one word: --flag or --flag=value. The user's own go after them.
	Args     []string
	TestArgs []string // what ctest takes after --
}

// Entry is a test preset that can be used here.
type Entry struct{ Name, DisplayName, TestDir string }

var errDisabled = errors.New("its condition is false")

// Load resolves one test preset.
func Load(source Source, name string) (Preset, error) {
	c, err := readCatalog(source)
	if err != nil {
		return Preset{}, err
	}
	const listHint = "`ctestrun --list-presets` shows those that can be used"
	test := c.tests[name]
	if test == nil {
		return Preset{}, fault.Usage(fmt.Errorf("no test preset %q in %s", name, cmp.Or(source.File, source.Dir)),
			fault.DidYouMean(name, c.visible)+listHint)
	}
	resolved, err := c.resolve(test)
	if err != nil {
		return Preset{}, fault.Usage(unusable(test, err), listHint)
	}
	return resolved, nil
}

// List returns the test presets that are neither hidden nor disabled, in the order of their files.
func List(source Source) ([]Entry, error) {
	c, err := readCatalog(source)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, name := range c.visible {
		test := c.tests[name]
		switch resolved, err := c.resolve(test); {
		case err == nil:
			entries = append(entries, Entry{Name: name, DisplayName: test.DisplayName, TestDir: resolved.TestDir})
		case !errors.Is(err, errDisabled) && !errors.Is(err, errVendor) && !errors.Is(err, errHidden):
			return nil, fault.Usage(unusable(test, err), "")
		}
	}
	return entries, nil
}

func unusable(test *testPreset, why error) error {
	return fmt.Errorf("cannot use test preset %q (%s): %w", test.Name, test.file, why)
}

var errHidden = errors.New("it is hidden")

func (c *catalog) resolve(test *testPreset) (Preset, error) {
	if test.Hidden {
		return Preset{}, errHidden
	}
	if err := inherit(test, c.tests, nil); err != nil {
		return Preset{}, err
	}
	configure := c.configures[test.ConfigurePreset]
	if configure == nil {
		return Preset{}, fmt.Errorf("its configurePreset %q does not exist", test.ConfigurePreset)
	}
	binaryDir, err := c.binaryDir(configure)
	if err != nil {
		return Preset{}, fmt.Errorf("configure preset %q: %w", configure.Name, err)
	}

	env := test.Environment
	if test.InheritConfigureEnvironment == nil || *test.InheritConfigureEnvironment {
		env = overlay(configure.Environment, env)
	}
	macros := c.newMacros(&test.common, configure.Generator, env)
	resolved := Preset{TestArgs: test.Execution.TestPassthroughArguments}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if env[name] != nil {
			resolved.Env = append(resolved.Env, name+"="+macros.variable(name))
		}
	}
	if enabled := macros.holds(test.Condition); macros.err == nil && !enabled {
		return Preset{}, errDisabled
	}

	// ctest learns the build directory through this setting, so a preset can replace it.
	for _, setting := range test.OverwriteConfigurationFile {
		if dir, ok := strings.CutPrefix(macros.expand(setting), buildDirectory); ok {
			binaryDir = dir
		}
	}
	resolved.TestDir = absolute(c.source.Dir, binaryDir)
	resolved.Args = test.args(macros.expand)
	return resolved, macros.err
}

const buildDirectory = "BuildDirectory="

// binaryDir expands in the configure preset's own context. ctest does not ask whether its condition holds.
func (c *catalog) binaryDir(configure *configurePreset) (string, error) {
	if configure.Hidden {
		return "", errHidden
	}
	if err := inherit(configure, c.configures, nil); err != nil {
		return "", err
	}
	macros := c.newMacros(&configure.common, configure.Generator, configure.Environment)
	dir := macros.expand(configure.BinaryDir)
	return dir, macros.err
}

func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
