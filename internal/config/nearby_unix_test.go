//go:build unix

package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLinksMakeNoSecondTree(t *testing.T) {
	root := layOut(t, "real/app/CMakeLists.txt real/build=link")
	for link, target := range map[string]string{"link": "real/app", "real/latest": "build", "real/app/out": "out", "real/app/builds": "."} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	cwd := filepath.Join(root, "link")
	found, err := FindTree(cwd)
	if err != nil || !sameDir(resolve(cwd, found.Value), filepath.Join(root, "real/build")) {
		t.Errorf("got %+v, %v", found, err)
	}
}
