package ctest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"
	"unique"
)

// listed is one test of a json-v1 listing.
type listed struct {
	Name       string
	Command    []string
	Properties []struct {
		Name  string
		Value json.RawMessage
	}
}

// define turns an entry of the listing into a Test.
func (t *Tree) define(entry listed) (Test, error) {
	test := Test{Name: entry.Name, Command: entry.Command, whole: len(entry.Command) > 0}
	for _, property := range entry.Properties {
		if err := t.setProperty(&test, property.Name, property.Value); err != nil {
			return test, fmt.Errorf("%s: %w", property.Name, err)
		}
	}
	if test.whole {
		test.Command[0] = shared(test.Command[0])
	}
	// ctest starts in a private directory, and a relative path must not.
	test.Dir = shared(test.Dir)
	if !filepath.IsAbs(test.Dir) {
		// An empty one is an error, which stays ctest's to report.
		if test.Dir != "" {
			test.Added = []Property{{"WORKING_DIRECTORY", filepath.ToSlash(t.resolve(test.Dir))}}
		}
		test.Dir, test.whole = t.resolve(test.Dir), false
	}
	return test, nil
}

// shared keeps one copy of a string that thousands of tests have in common.
func shared(s string) string { return unique.Make(s).Value() }

func (t *Tree) setProperty(test *Test, name string, value json.RawMessage) error {
	switch name {
	case "WORKING_DIRECTORY":
		return json.Unmarshal(value, &test.Dir)
	case "LABELS":
		return json.Unmarshal(value, &test.Labels)
	case "DEPENDS":
		return json.Unmarshal(value, &test.Depends)
	case "FIXTURES_SETUP":
		return json.Unmarshal(value, &test.FixturesSetup)
	case "FIXTURES_CLEANUP":
		return json.Unmarshal(value, &test.FixturesCleanup)
	case "FIXTURES_REQUIRED":
		return json.Unmarshal(value, &test.FixturesRequired)
	case "RESOURCE_LOCK":
		return json.Unmarshal(value, &test.Locks)
	case "PROCESSORS":
		return json.Unmarshal(value, &test.Processors)
	case "RUN_SERIAL":
		return json.Unmarshal(value, &test.Serial)
	case "DISABLED":
		return json.Unmarshal(value, &test.Disabled)
	case "COST":
		return json.Unmarshal(value, &test.Cost)
	case "TIMEOUT":
		var seconds float64
		err := json.Unmarshal(value, &seconds)
		// A negative limit counts as none set. The cap is over a century.
		if seconds >= 0 {
			test.Timeout = new(time.Duration(min(seconds, 4e9) * float64(time.Second)))
		}
		return err
	case "RESOURCE_GROUPS":
		test.ResourceGroups = true
		return t.noteResources(value)
	case "ENVIRONMENT", "ENVIRONMENT_MODIFICATION", "REQUIRED_FILES",
		"PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION", "SKIP_REGULAR_EXPRESSION":
		var elements []string
		err := json.Unmarshal(value, &elements)
		for _, element := range elements {
			// The log, which shows whether the bytes were UTF-8, holds only the variables.
			test.whole = test.whole && (isASCII(element) || name == "ENVIRONMENT")
			test.Properties = append(test.Properties, Element(shared(name), shared(element)))
		}
		return err
	case "WILL_FAIL", "SKIP_RETURN_CODE":
		test.Properties = append(test.Properties, Property{name, string(value)})
	case "ATTACHED_FILES", "ATTACHED_FILES_ON_FAIL", "MEASUREMENT", "DEF_SOURCE_LINE":
		// These are for dashboards and editors.
	default:
		// A project's own property is a string that ctest ignores, but a release
		// newer than those tested may have given the name a meaning.
		own := value[0] == '"' && !slices.Contains(unlisted(), name) && !t.Version.AtLeast(4, 5)
		test.whole = test.whole && own
	}
	return nil
}

func (t *Tree) noteResources(value json.RawMessage) error {
	var groups []struct {
		Requirements []struct {
			Type  string `json:".type"`
			Slots int
		}
	}
	err := json.Unmarshal(value, &groups)
	for _, group := range groups {
		for _, need := range group.Requirements {
			t.Resources[need.Type] = max(t.Resources[need.Type], need.Slots)
		}
	}
	return err
}

func (t *Test) allASCII() bool {
	return isASCII(t.Dir) && !slices.ContainsFunc(t.Command, func(s string) bool { return !isASCII(s) }) &&
		!slices.ContainsFunc(t.Properties, func(p Property) bool { return !isASCII(p.Value) })
}
