package ctest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Site is what ctest reads from the top of a build tree before any test.
// Each private directory gets a copy, so that it keeps its effect there.
type Site struct {
	Dir string
	// Custom is the path of the tree's CTestCustom.cmake, if it has one.
	Custom string
	// Configuration holds the lines of DartConfiguration.tcl.
	Configuration []string
}

func readSite(dir string) (Site, error) {
	site := Site{Dir: dir, Custom: firstFile(dir, "CTestCustom.cmake", "CTestCustom.ctest")}
	path := firstFile(dir, "CTestConfiguration.ini", "DartConfiguration.tcl")
	if path == "" {
		return site, nil
	}
	text, err := os.ReadFile(path)
	site.Configuration = strings.Split(string(text), "\n")
	return site, err
}

func firstFile(dir string, names ...string) string {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return path
		}
	}
	return ""
}

// HasTests reports whether a folder holds the file from which ctest starts.
func HasTests(dir string) bool {
	return firstFile(dir, "CTestTestfile.cmake", "DartTestfile.txt") != ""
}

// setting is the value of a key of the configuration. The last line that has the key counts.
func (s Site) setting(key string) (value string) {
	for _, line := range s.Configuration {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), key+":"); ok {
			value = strings.TrimSpace(text)
		}
	}
	return value
}

// number is the value of a numeric key of the configuration, or 0.
func (s Site) number(key string) int {
	value, _ := strconv.ParseFloat(s.setting(key), 64)
	return int(value)
}

// Timeout is the tree's limit for tests that have none of their own, or 0.
func (s Site) Timeout() time.Duration { return time.Duration(s.number("TimeOut")) * time.Second }

// subdirs is the line that makes a directory stand in for the tree.
func (s Site) subdirs() string { return "subdirs(" + quotePath(s.Dir) + ")\n" }

// write makes dir a place to start ctest in. custom runs after the tree's own
// CTestCustom.cmake, whose pre- and post-test commands are then dropped, since
// they are due once in a run and not once for each ctest.
func (s Site) write(dir, testfile, custom string) error {
	files := map[string]string{"CTestTestfile.cmake": testfile}
	if s.Custom != "" {
		custom = fmt.Sprintf("include(%s)\n%sunset(CTEST_CUSTOM_PRE_TEST)\nunset(CTEST_CUSTOM_POST_TEST)\n", quotePath(s.Custom), custom)
	}
	if custom != "" {
		files["CTestCustom.cmake"] = custom
	}
	if s.Configuration != nil {
		// These two would send ctest's state back into the tree.
		files["DartConfiguration.tcl"] = strings.Join(s.Configuration, "\n") + "\n\nBuildDirectory:\nCostDataFile:\n"
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
