package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"ctestrun/internal/testkit"
)

// These are the rules of docs/architecture.md.
func TestImportRules(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/...", "./internal/...")
	list.Dir = testkit.Root(t)
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	onlyFor := map[string][]string{
		"cli":                     {"ctestrun/cmd/ctestrun"},
		"config":                  {"cli", "engine"},
		"engine":                  {"cli"},
		"engine/runner":           {"engine"},
		"engine/sched":            {"engine", "engine/runner"},
		"testkit":                 nil,
		"github.com/spf13/cobra":  {"cli"},
		"github.com/spf13/viper":  {"config"},
		"go.yaml.in/yaml/v3":      {"config"},
		"github.com/beevik/etree": {"junit"},
	}
	withoutIO := []string{"result", "plan", "engine/sched", "models", "ctest/pattern", "report/timeline", "proc/environ", "result/phrase"}
	seen := 0
	for line := range strings.Lines(strings.ReplaceAll(string(out), "ctestrun/internal/", "")) {
		words := strings.Fields(line)
		importer := words[0]
		for _, imported := range words[1:] {
			allowed, restricted := onlyFor[imported]
			isIO := slices.Contains([]string{"os", "os/exec", "net", "proc", "disk/atomicfile"}, imported)
			if restricted && !slices.Contains(allowed, importer) || isIO && slices.Contains(withoutIO, importer) {
				t.Errorf("%s imports %s", importer, imported)
			}
			if restricted {
				seen++
			}
		}
	}
	if seen < len(onlyFor)-1 {
		t.Errorf("only %d of the restricted imports were found: the rules name packages that are gone", seen)
	}
}
