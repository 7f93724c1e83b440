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
	dir, name := filepath.Split(t.Command[0])
	for _, place := range append(places(dir, config), places(strings.TrimPrefix(dir, "/"), config)...) {
		if place = filepath.Join(place, name); !filepath.IsAbs(place) {
			place = filepath.Join(t.Dir, place)
		}
		if isFile(place) {
			return place, true
		}
		if runtime.GOOS == "windows" && isFile(place+".exe") {
			return place + ".exe", true
		}
	}
	if dir != "" {
		return "", false
	}
	path, err := proc.LookPath(name, t.Dir, env)
	return path, err == nil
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
