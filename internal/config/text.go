package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ctestrun/internal/disk/textfile"
	"ctestrun/internal/plan"
	"ctestrun/internal/result/fault"
)

// maxListSize leaves room for 100,000 names of 600 bytes.
const maxListSize = 64 << 20

// readLines returns the lines of a test list that are not empty.
func readLines(path string) ([]string, error) {
	text, err := textfile.Read(path, maxListSize)
	if strings.ContainsRune(text, 0) {
		return nil, fault.Usage(fmt.Errorf("%s is not a text file", path), "save it as UTF-8")
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }), err
}

// readNames reads a name from each line. A line counts as it stands, as in
// ctest, and also without the spaces around it, which an editor does not show.
func readNames(path string) (map[string]bool, error) {
	lines, err := readLines(path)
	names := make(map[string]bool, len(lines))
	for _, line := range lines {
		names[line], names[strings.TrimSpace(line)] = true, true
	}
	return names, err
}

// readPositions reads the value of -I: numbers, or the name of a file in dir that holds them.
func readPositions(text, dir string) (*plan.Positions, error) {
	path := resolve(dir, text)
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return plan.ParsePositions(text)
	}
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	// ctest would take an empty file for every test, and drop all lines but the first.
	line := strings.TrimSpace(strings.Join(lines, "\n"))
	if line == "" || strings.Contains(line, "\n") {
		return nil, fault.Usage(fmt.Errorf("%s must hold one line of numbers", path), "write START,END,STRIDE,NUMBER,...")
	}
	return plan.ParsePositions(line)
}

// resolve starts a relative path at dir. An empty path stays empty.
func resolve(dir, path string) string {
	switch {
	case path == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
