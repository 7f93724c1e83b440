package config

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/result/fault"
)

// FileName is the config that a run looks for.
const FileName = "ctestrun.yaml"

// FileIn returns the path of the config in dir, or "".
func FileIn(dir string) string {
	for _, name := range []string{FileName, "ctestrun.yml"} {
		// A broken link counts, so that it is reported and not passed over.
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// findFile returns the nearest config at or above dir, or "".
func findFile(dir string) (string, error) {
	for dir := range upward(dir) {
		switch path := FileIn(dir); {
		case path == "":
		case isPlanted(path):
			return "", fault.Usage(fmt.Errorf("%s belongs to another user, in a folder where anyone may write", path),
				"a config can run commands: name it with --config if you trust it, or name another")
		default:
			return path, nil
		}
	}
	return "", nil
}

// findRoot reads `root`: a path from the config's folder, or markers to look for at and above the current directory.
func (f *file) findRoot(n node, cwd string) {
	if !n.isMapping() {
		f.root = resolve(f.root, n.text())
		return
	}
	var markers []string
	n.decode(fields{"markers": each(&markers, node.text)})
	if len(markers) == 0 {
		n.failf("write root: {markers: [NAME, ...]}", "there are no markers")
	}
	for _, start := range []string{cwd, f.root} {
		for dir := range upward(start) {
			if !slices.ContainsFunc(markers, func(marker string) bool { return !exists(filepath.Join(dir, marker)) }) {
				f.root = dir
				return
			}
		}
	}
	f.root = cwd
	f.rootless = fault.Usage(fmt.Errorf("%s: no folder at or above %s holds %s", n.place(), cwd, strings.Join(markers, ", ")),
		"run ctestrun inside the project, or give --test-dir and --skip-steps")
}

// upward yields dir and each folder above it.
func upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
