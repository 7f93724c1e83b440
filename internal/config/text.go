package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"ctestrun/internal/fault"
	"ctestrun/internal/plan"
)

// maxListSize leaves room for 100,000 names of 600 bytes.
const maxListSize = 64 << 20

// readText reads a file as an editor may have saved it: with a byte order mark, or in UTF-16.
func readText(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fault.Usage(err, "")
	}
	defer file.Close()
	var text strings.Builder
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	if _, err := io.Copy(&text, io.LimitReader(decoded, int64(limit)+1)); err != nil {
		return "", fault.Usage(err, "")
	}
	if text.Len() > limit {
		return "", fault.Usage(fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20), "is it the file that you meant?")
	}
	return text.String(), nil
}

// readLines returns the lines of a test list that are not empty.
func readLines(path string) ([]string, error) {
	text, err := readText(path, maxListSize)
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
