package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

func newDir(t *testing.T, parent string) *Dir {
	t.Helper()
	dir, err := New(parent)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestAFolderIsPrivateAndLeavesNothing(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "new")
	dir := newDir(t, parent)
	if info, err := os.Stat(dir.Path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
	sealed := filepath.Join(dir.Path, "sealed")
	if err := errors.Join(os.MkdirAll(filepath.Join(sealed, "inner"), 0o700), os.Chmod(sealed, 0o500)); err != nil {
		t.Fatal(err)
	}
	dir.Remove()
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestOnlyFoldersOfDeadRunsAreClearedAway(t *testing.T) {
	parent := t.TempDir()
	alive, dead := newDir(t, parent), newDir(t, parent)
	defer alive.Remove()
	dead.unlock() // as the system does for a killed run
	survives := map[string]bool{alive.Path: true, dead.Path: false}
	for name, c := range map[string]struct {
		age      time.Duration
		survives bool
	}{
		"ctestrun-00000000-AAAAAAAAAA": {0, true},
		"ctestrun-00000000-BBBBBBBBBB": {2 * foreignAge, false},
		"ctestrun-checkout":            {2 * foreignAge, true},
	} {
		path, then := filepath.Join(parent, name), time.Now().Add(-c.age)
		if err := errors.Join(os.Mkdir(path, 0o700), os.Chtimes(path, then, then)); err != nil {
			t.Fatal(err)
		}
		survives[path] = c.survives
	}
	newDir(t, parent).Remove()
	for path, want := range survives {
		if exists(path) != want {
			t.Errorf("%s: exists is %v", path, !want)
		}
	}
}

func TestAnotherUsersFolderStays(t *testing.T) {
	parent := t.TempDir()
	theirs := newDir(t, parent)
	theirs.unlock()
	if os.Chown(theirs.Path, os.Geteuid()+1, -1) != nil {
		t.Skip("only root can give a folder away")
	}
	newDir(t, parent).Remove()
	if !exists(theirs.Path) {
		t.Error("it was removed")
	}
}
