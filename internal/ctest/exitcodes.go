package ctest

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"strconv"

	"ctestrun/internal/proc/environ"
)

// ctest tells a test's exit code nowhere but in the Test.xml of a dashboard, which it writes as it ends.

func (j Job) dashboardArgs() []string {
	if !j.ExitCodes {
		return nil
	}
	return []string{"-T", "Test", "--no-compress-output"}
}

// Attaches reports whether a line of output names a file that ctest would pack into that dashboard, however large.
func (j *Job) Attaches(line []byte) bool {
	return j.ExitCodes && bytes.Contains(line, []byte("MeasurementFile"))
}

// hideDashboard is the changes that keep the tests from seeing a dashboard that the user has not asked for.
func (j Job) hideDashboard() (changes []string) {
	if !j.ExitCodes || j.Options.DebugMode != "" && !isOn(j.Options.DebugMode) {
		return nil
	}
	for _, name := range []string{"DART_TEST_FROM_DART", "DASHBOARD_TEST_FROM_CTEST"} {
		changes = append(changes, asInherited(j.Env, name))
	}
	return append(changes, "CTEST_INTERACTIVE_DEBUG_MODE=1")
}

// asInherited is the change that gives a variable the value that it has in env, or none.
func asInherited(env environ.List, name string) string {
	if value, set := env.Lookup(name); set {
		return name + "=" + value
	}
	return name
}

// ExitCodes are those other than 0, by position, once a job that has asked for them has ended by itself.
func (d *Directory) ExitCodes() map[int]int {
	var site struct {
		Tests []struct {
			Measurements []struct {
				Name  string `xml:"name,attr"`
				Value string
			} `xml:"Results>NamedMeasurement"`
		} `xml:"Testing>Test"`
	}
	folders, _ := os.ReadDir(filepath.Join(d.Path, "Testing")) // without the file no code is known
	for _, folder := range folders {
		if file, err := os.Open(filepath.Join(d.Path, "Testing", folder.Name(), "Test.xml")); err == nil {
			_ = xml.NewDecoder(file).Decode(&site)
			_ = file.Close()
		}
	}
	codes := map[int]int{}
	for position, test := range site.Tests {
		if m := test.Measurements; len(m) > 1 && m[1].Name == "Exit Value" {
			if code, _ := strconv.Atoi(m[1].Value); code != 0 {
				codes[position] = code
			}
		}
	}
	return codes
}
