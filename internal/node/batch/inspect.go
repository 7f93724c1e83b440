package batch

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
)

// catchVersion is the major version of Catch2 in a program.
type catchVersion int

const (
	notCatch catchVersion = iota
	catch2
	catch3
)

// inspect looks for Catch2 in a program's file. A Catch2 test's command is just
// a program and a name, like that of many a test driver that must not be run
// with flags it never asked for.
func inspect(program string) catchVersion {
	signs := []struct {
		text    string
		version catchVersion
	}{
		{"list all/matching test cases names only\x00", catch2}, // from the help text
		{"load test names to run from a file\x00", catch3},      // which version 2 has too
		{"libCatch2.", catch3}, {"libCatch2d.", catch3},         // as a shared library
		{"Catch2.dll\x00", catch3}, {"Catch2d.dll\x00", catch3},
	}
	if !filepath.IsAbs(program) {
		return notCatch
	}
	f, err := os.Open(program)
	if err != nil {
		return notCatch
	}
	defer f.Close()

	const overlap = 64 // longer than any sign
	buffer, found := make([]byte, 64<<10), notCatch
	for offset := int64(0); ; offset += int64(len(buffer) - overlap) {
		n, err := f.ReadAt(buffer, offset)
		if offset == 0 && bytes.HasPrefix(buffer, []byte("#!")) {
			return notCatch
		}
		for _, sign := range signs {
			if bytes.Contains(buffer[:n], []byte(sign.text)) {
				found = sign.version
				if found == catch2 {
					return found
				}
			}
		}
		if err == io.EOF {
			return found
		} else if err != nil {
			return notCatch
		}
	}
}
