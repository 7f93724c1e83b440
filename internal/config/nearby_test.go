package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// layOut makes files, and for each TREE=SOURCE a build tree with tests.
func layOut(t *testing.T, layout string) (root string) {
	root = t.TempDir()
	write := func(path, text string) {
		path = filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, item := range strings.Fields(layout) {
		tree, source, isTree := strings.Cut(item, "=")
		if !isTree {
			write(item, "")
			continue
		}
		write(tree+"/CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL="+filepath.ToSlash(filepath.Join(root, source))+"\r\n")
		write(tree+"/CTestTestfile.cmake", "")
	}
	return root
}

func TestWhichTreesAreNearby(t *testing.T) {
	const app = "app/CMakeLists.txt app/lib/CMakeLists.txt app/lib/src/a.c "
	for _, c := range []struct{ what, layout, cwd, want string }{
		{"usual places", app + "app/cmake-build-debug=app app/rel=app app/.build/x64/asan=app", "app", ".build/x64/asan cmake-build-debug rel"},
		{"beside the source", app + "build/app/debug=app build/other=other", "app/lib/src", "../../../build/app/debug"},
		{"in the source", app + "app=app", "app/lib", ".."},
		{"within a tree", app + "app/build=app app/build/bin/a app/other=app", "app/build/bin", ".."},
		{"a part with its own tree", app + "app/build=app app/lib/build=app/lib", "app/lib/src", "../build"},
		{"dependencies", app + "app/build=app app/build/_deps/x=app app/build-lib=app/lib app/lib/build=app/lib", "app", "build"},
		{"a copy", app + "app/build=original", "app", ""},
		{"too far", app + "app/docs/old=app app/build/a/b/c=app", "app", ""},
		{"a repository of its own", app + "app/build=app app/lib/.git", "app/lib", ""},
		{"sources one folder down", "r/.git r/docs/a r/cpp/CMakeLists.txt r/cpp/build=r/cpp build=other", "r/docs", "../cpp/build"},
		{"a sibling project", "r/.git r/a/CMakeLists.txt r/b/CMakeLists.txt r/build=r/b", "r/a", ""},
		{"a workspace", app + "build=app", ".", "build"},
		{"a folder of projects", app + "app/build=app", ".", ""},
	} {
		var got []string
		for _, choice := range choicesAt(filepath.Join(layOut(t, c.layout), c.cwd), nil) {
			got = append(got, filepath.ToSlash(choice.Value))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", c.what, got, c.want)
		}
	}
}
