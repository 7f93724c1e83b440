package scratch

import (
	"os"
	"path/filepath"
	"testing"
)

func TestALockWithoutItsFolderIsClearedAway(t *testing.T) {
	parent := t.TempDir()
	killed, err := New(parent)
	if err != nil {
		t.Fatal(err)
	}
	killed.Remove()
	if err := os.WriteFile(filepath.Join(parent, "."+filepath.Base(killed.Path)+".lock"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	next, err := New(parent)
	if err != nil {
		t.Fatal(err)
	}
	next.Remove()
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
