package ctest

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"ctestrun/internal/proc"
)

// Executable is the file that ctest would start for the test now, under -C config and with its own environment env.
func (t *Test) Executable(config string, env []string) (path string, found bool) {
	for _, place := range t.ProgramPlaces(config) {
		if isFile(place) {
			return place, true
		}
	}
	dir, name := filepath.Split(t.Command[0])
	if dir != "" {
		return "", false
	}
	path, err := proc.LookPath(name, t.Dir, env)
	return path, err == nil
}

// ProgramPlaces are the paths at which ctest looks for the test's program before it tries PATH.
func (t *Test) ProgramPlaces(config string) (paths []string) {
	dir, name := filepath.Split(t.Command[0])
	for _, place := range append(places(dir, config), places(strings.TrimPrefix(dir, "/"), config)...) {
		if place = filepath.Join(place, name); !filepath.IsAbs(place) {
			place = filepath.Join(t.Dir, place)
		}
		if paths = append(paths, place); runtime.GOOS == "windows" {
			paths = append(paths, place+".exe")
		}
	}
	return paths
}

// places are the folders in which ctest looks for a program that is said to be in dir.
func places(dir, config string) []string {
	if config != "" {
		return []string{dir, filepath.Join(dir, config), filepath.Join(config, dir)}
	}
	folders := []string{dir}
	for _, usual := range []string{"Release", "Debug", "MinSizeRel", "RelWithDebInfo", "Deployment", "Development"} {
		folders = append(folders, filepath.Join(dir, usual))
	}
	return folders
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
