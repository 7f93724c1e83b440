package cache

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"ctestrun/internal/cache/footprint"
	"ctestrun/internal/testkit"
)

// saveOne is a run that records one test.
func saveOne(t *testing.T, dir, test, output string) {
	s := Open(dir)
	fact := s.addFact(footprint.Fact{Path: "/input of " + test})
	s.add(entry{Name: name{Test: test}, Setting: s.addSetting(setting{}), Facts: []uint32{fact}, Output: output})
	if err := s.Save(); err != nil {
		t.Error(err)
	}
}

func TestPacksAreJoinedAndOldRunsForgotten(t *testing.T) {
	dir := t.TempDir()
	saveOne(t, dir, "once", "")
	for run := range 5 * mostPacks {
		saveOne(t, dir, "often", strconv.Itoa(run))
	}
	s := Open(dir)
	often, once := s.byName[name{Test: "often"}], s.byName[name{Test: "once"}]
	if len(s.files) > mostPacks || len(often) > mostEntries+mostPacks || s.Entries[often[0]].Output != strconv.Itoa(5*mostPacks-1) {
		t.Errorf("%d packs hold %d runs, of which the first is %+v", len(s.files), len(often), s.Entries[often[0]])
	}
	if len(once) != 1 || s.Facts[s.Entries[once[0]].Facts[0]].Path != "/input of once" {
		t.Errorf("the first test has the entries %v", once)
	}
}

func TestTheOldestGoWhenItIsFull(t *testing.T) {
	dir, large := t.TempDir(), strings.Repeat("x", mostBytes*3/10)
	for _, test := range []string{"a", "b", "c", "d"} {
		saveOne(t, dir, test, large)
	}
	var kept string
	for _, e := range Open(dir).Entries {
		kept += e.Name.Test
	}
	if kept != "dc" {
		t.Errorf("it holds %q", kept)
	}
}

func TestRunsAtOnceLoseNothing(t *testing.T) {
	const runs = 4 * mostPacks
	dir := t.TempDir()
	var running sync.WaitGroup
	for run := range runs {
		running.Go(func() { saveOne(t, dir, strconv.Itoa(run), "") })
	}
	running.Wait()
	if s := Open(dir); len(s.Entries) != runs {
		t.Errorf("%d of %d entries are left", len(s.Entries), runs)
	}
}

func TestDamageAnywhereIsAMissOrChangesNothing(t *testing.T) {
	dir := t.TempDir()
	saveOne(t, dir, "test", "output")
	path := Open(dir).files[0]
	whole, _ := os.ReadFile(path)
	for at := range whole {
		flipped := append([]byte(nil), whole...)
		flipped[at] ^= 4
		for _, damaged := range [][]byte{flipped, whole[:at]} {
			if err := os.WriteFile(path, damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			if s := Open(dir); len(s.Entries) > 0 && (s.Entries[0].Output != "output" || s.Facts[0].Path != "/input of test" || len(damaged) < len(whole)) {
				t.Fatalf("damage at byte %d gives %+v", at, s.pack)
			}
		}
	}
}

func TestTheManualListsTheWithheldVariables(t *testing.T) {
	if page, err := os.ReadFile(filepath.Join(testkit.Root(t), "docs", "cache.md")); !strings.Contains(string(page), "```\n"+withheld+"\n```") {
		t.Errorf("docs/cache.md has another list (%v)", err)
	}
}
