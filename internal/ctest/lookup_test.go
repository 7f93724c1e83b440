package ctest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"ctestrun/internal/testkit"
)

func TestExecutableIsWhatCtestStarts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the programs are shell scripts")
	}
	commands := []string{
		"plain", "./plain", "sub/plain", "../work/plain", "both", "on-path", "sub/on-path", "folder", "by-config", "sub/by-config",
		"sub/bundled", "/sub/plain", "only-custom", "beside-the-test-file", "absent",
	}
	programs := []string{
		"work/plain", "work/sub/plain", "work/both", "path/both", "path/on-path", "work/folder/x", "path/folder", "work/Debug/by-config", "work/Release/by-config",
		"work/sub/Debug/by-config", "work/Debug/sub/bundled", "work/Custom/only-custom", "beside-the-test-file",
	}
	testkit.EachCtest(t, func(t *testing.T, ctest testkit.Ctest) {
		tree, code := t.TempDir(), ""
		for i, command := range commands {
			code += definition(strconv.Itoa(i), []string{command, "../" + strconv.Itoa(i) + ".ran"}, []Property{{"WORKING_DIRECTORY", filepath.Join(tree, "work")}})
		}
		if err := os.WriteFile(filepath.Join(tree, testFile), []byte(code), 0o644); err != nil {
			t.Fatal(err)
		}
		for _, program := range programs {
			path := filepath.Join(tree, program)
			_ = os.MkdirAll(filepath.Dir(path), 0o755) // the write says what is wrong
			if err := os.WriteFile(path, []byte("#!/bin/sh\nprintf "+program+" >$1\n"), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		env := []string{"PATH=" + filepath.Join(tree, "path")}
		for _, config := range []string{"", "Debug", "Custom"} {
			run := exec.Command(ctest.Path, Options{BuildConfig: config}.commonArgs()...)
			run.Dir, run.Env = tree, env
			if output, _ := run.CombinedOutput(); !strings.Contains(string(output), "Passed") {
				t.Fatalf("ctest ran nothing:\n%s", output)
			}
			for i, command := range commands {
				mark := filepath.Join(tree, strconv.Itoa(i)+".ran")
				started, _ := os.ReadFile(mark) // there is none if ctest found no program
				_ = os.Remove(mark)
				test := Test{Command: []string{command}, Dir: filepath.Join(tree, "work")}
				path, found := test.Executable(config, env)
				if found != (started != nil) || found && path != filepath.Join(tree, string(started)) {
					t.Errorf("%s with -C %q: got %q, and ctest started %q", command, config, path, started)
				}
			}
		}
	})
}
