package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ctestrun/internal/testkit"
)

//go:generate go test -run Generated -update

var update = flag.Bool("update", false, "write the schema and the flag reference from the settings table")

func wantCurrent(t *testing.T, path, text string) {
	t.Helper()
	if *update {
		want(t, os.WriteFile(path, []byte(text), 0o644), nil)
	}
	if want(t, readLF(t, path), text); t.Failed() {
		t.Errorf("%s is stale: run `go generate ./internal/config`", path)
	}
}

// readLF undoes a checkout with CRLF.
func readLF(t *testing.T, path string) string { return strings.ReplaceAll(read(t, path), "\r\n", "\n") }

func sentence(help string) string {
	if regexp.MustCompile(`^(ctest|auto|until-)`).MatchString(help) {
		return help
	}
	return strings.ToUpper(help[:1]) + help[1:]
}

// The keys that are no flags are written by hand, in testdata/schema.json.in.
func TestGeneratedSchemaIsCurrent(t *testing.T) {
	var top, suite []string
	for _, s := range allSettings() {
		key := s.fileKey()
		// These mean more in the file than as flags.
		if s.has(flagOnly|notInFile) || slices.Contains([]string{"models", "variants", "batch"}, key) {
			continue
		}
		top = append(top, fmt.Sprintf(`%q: {"description": %q, %s},`, key, s.spelling()+strings.TrimRight(" "+s.arg, " ")+": "+s.usage()+".", schemaType(t, &s)))
		if s.has(perSuite) {
			suite = append(suite, fmt.Sprintf(`%q: {"$ref": "#/properties/%[1]s"},`, key))
		}
	}
	text := strings.NewReplacer("TOP-LEVEL-SETTINGS", strings.Join(top, "\n    "), "SUITE-SETTINGS", strings.Join(suite, "\n        ")).
		Replace(readLF(t, filepath.Join("testdata", "schema.json.in")))
	wantCurrent(t, filepath.Join(testkit.Root(t), "configs", "ctestrun.schema.json"), text)
}

func schemaType(t *testing.T, s *setting) string {
	if s.choices != nil {
		choices, err := json.Marshal(s.choices)
		want(t, err, nil)
		return `"enum": ` + string(choices)
	}
	definition, known := map[string]string{
		"": "switch", "DURATION": "duration", "N": "count", "BYTES": "count", "[N]": "level", "MODE:N": "repeat", "auto|LIST": "texts",
		"F": "number", "'CMD ARGS'": "texts",
	}[s.arg]
	if s.has(repeatable) {
		definition = "texts"
	} else if !known {
		definition = "text"
	}
	return `"allOf": [{"$ref": "#/definitions/` + definition + `"}]`
}

func TestGeneratedFlagReferenceIsCurrent(t *testing.T) {
	var tables strings.Builder
	heading := ""
	for _, s := range allSettings() {
		if s.heading != heading {
			heading = s.heading
			fmt.Fprintf(&tables, "\n## %s\n\n| Flag | Meaning | In the config |\n|---|---|---|\n", heading)
		}
		cells := []string{flagCell(&s), meaningCell(&s), configCell(&s)}
		fmt.Fprintf(&tables, "| %s |\n", strings.Join(mapped(cells, strings.NewReplacer("|", `\|`).Replace), " | "))
	}
	path := filepath.Join(testkit.Root(t), "docs", "flags.md")
	around := regexp.MustCompile(`(?s)(.*<!-- Generated .*?-->\n).*(<!-- End .*)`).FindStringSubmatch(readLF(t, path))
	if around == nil {
		t.Fatal("docs/flags.md has lost the marks around its tables")
	}
	wantCurrent(t, path, around[1]+tables.String()+"\n"+around[2])
}

func flagCell(s *setting) string {
	spellings := s.spellings()
	if long := &spellings[slices.Index(spellings, "--"+s.name)]; strings.HasPrefix(s.arg, "[=") {
		*long += s.arg
	} else if !s.isSwitch() {
		*long += " " + s.arg
	}
	cell := "`" + strings.Join(spellings, "`, `") + "`"
	if s.has(flagOnly) {
		cell += " †"
	}
	return cell
}

func meaningCell(s *setting) string {
	if s.help == "" {
		return "Accepted without effect: it shapes only ctest's own console or dashboard files"
	}
	cell := sentence(s.usage())
	if s.has(repeatable) && !strings.Contains(cell, "repeat") {
		cell += ". Repeatable"
	}
	return cell
}

func configCell(s *setting) string {
	where := "top"
	switch {
	case s.has(flagOnly | notInFile):
		return ""
	case s.name == "model", s.name == "variant": // at the top level these keys define them
		where = "suite only"
	case s.has(perSuite), s.name == "deadline":
		where = "suite"
	}
	if s.key != "" {
		where += ", as `" + s.key + "`"
	}
	return where
}
