package ctest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"ctestrun/internal/disk/textfile"
	"ctestrun/internal/result/fault"
)

// Demand is one requirement of a resource group: so many slots of a single resource of a type.
type Demand struct {
	Type  string
	Slots int
}

// Resources is a resource spec: for each type, the slots of each id.
type Resources map[string]map[string]int

const mostDemands = 100_000

var groupSyntax = regexp.MustCompile(`^(?:(\d{1,9})(?:,+|$))?((?:[a-z_][a-z0-9_]*:\d{1,9}(?:,+|$))*)$`)

// parseGroups reads a RESOURCE_GROUPS property, such as "2,gpus:1;gpus:4,memory:2".
func parseGroups(groups string) (demands []Demand, err error) {
	for group := range strings.SplitSeq(groups, ";") {
		parts := groupSyntax.FindStringSubmatch(group)
		if parts == nil {
			return nil, fmt.Errorf("%q is no resource group", group)
		}
		count, err := strconv.Atoi(parts[1])
		if err != nil {
			count = 1
		}
		for requirement := range strings.FieldsFuncSeq(parts[2], func(r rune) bool { return r == ',' }) {
			kind, digits, _ := strings.Cut(requirement, ":")
			slots, _ := strconv.Atoi(digits)
			if len(demands)+count > mostDemands {
				return nil, fmt.Errorf("a test can ask for %d resources at most", mostDemands)
			}
			for range count {
				demands = append(demands, Demand{kind, slots})
			}
		}
	}
	return demands, nil
}

type specFile[Entries json.RawMessage | []specEntry] struct {
	Version struct {
		Major int `json:"major"`
		Minor int `json:"minor"`
	} `json:"version"`
	Local []map[string]Entries `json:"local"`
}

type specEntry struct {
	ID    string `json:"id"`
	Slots *int   `json:"slots"`
}

// Resources returns the resource spec under which some of the tree's tests are to run, or nil if none is known yet.
func (t *Tree) Resources(tests []Test) (Resources, error) {
	generator := slices.IndexFunc(tests, func(test Test) bool { return test.SpecFile != "" })
	switch {
	case generator < 0 && t.Options.ResourceSpecFile == "":
		return nil, nil
	case generator < 0:
		return ReadResources(t.Options.ResourceSpecFile)
	}
	fixtures := tests[generator].FixturesSetup
	unsound := func(test Test) bool {
		return test.SpecFile != "" && test.Number != tests[generator].Number || test.Demands != nil && !slices.Contains(test.FixturesRequired, fixtures[0])
	}
	if t.Options.ResourceSpecFile != "" || len(fixtures) != 1 || slices.ContainsFunc(tests, unsound) {
		return nil, fault.Broken(fmt.Errorf("the GENERATED_RESOURCE_SPEC_FILE of test %q cannot be used", tests[generator].Name),
			"it must be the only resource spec, and its test must set up one fixture, which every test with RESOURCE_GROUPS requires")
	}
	return nil, nil
}

// ReadResources reads a resource spec file.
func ReadResources(path string) (Resources, error) {
	text, err := textfile.Read(path, 16<<20)
	var resources Resources
	if err == nil {
		resources, err = parseResources(text)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the resource spec %s: %w", path, err)
	}
	return resources, nil
}

func parseResources(text string) (Resources, error) {
	var file specFile[json.RawMessage]
	plain, err := hujson.Standardize([]byte(text + "\n")) // older ctests take comments and trailing commas
	if err = cmp.Or(err, json.Unmarshal(plain, &file)); err != nil {
		return nil, err
	}
	if file.Version.Major != 1 || file.Version.Minor != 0 || len(file.Local) > 1 {
		return nil, errors.New(`it needs the version 1.0, and one entry in "local"`)
	}
	resources := Resources{}
	for _, local := range file.Local {
		for kind, list := range local {
			var entries []specEntry
			if !groupSyntax.MatchString(kind + ":1") {
				continue // as ctest passes over a key that could name no type
			} else if err := json.Unmarshal(list, &entries); err != nil {
				return nil, fmt.Errorf("%s: %w", kind, err)
			}
			resources[kind] = map[string]int{}
			for _, entry := range entries {
				resources[kind][entry.ID] = *cmp.Or(entry.Slots, new(1))
			}
		}
	}
	return resources, nil
}

func (r Resources) spec() []byte {
	file := specFile[[]specEntry]{Local: []map[string][]specEntry{{}}}
	file.Version.Major = 1
	for kind, slots := range r {
		for id, count := range slots {
			file.Local[0][kind] = append(file.Local[0][kind], specEntry{id, &count})
		}
	}
	text, _ := json.Marshal(file) // strings and numbers always encode
	return text
}
