package cases

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// inspect looks for a framework in a program's file, and is nil without one. Many a test
// driver has a command like that of a framework, and must not be run with flags it never asked for.
func inspect(program string) framework {
	// The first that is found counts: Catch2 and doctest are used with GoogleTest's mocks.
	signs := []struct {
		framework framework
		texts     []string // from the help, and then from a link to a shared library
	}{
		{catch{version: 2}, []string{"list all/matching test cases names only\x00"}},
		{catch{version: 3}, []string{"load test names to run from a file\x00", "libCatch2.", "libCatch2d.", "Catch2.dll\x00", "Catch2d.dll\x00"}},
		{doctest{}, []string{"doctest version is \"", "_ZN7doctest7Context3runEv"}},
		{gtest{}, []string{"GTEST_TOTAL_SHARDS\x00", "_ZN7testing8UnitTest3RunEv", "_ZN7testing8internal23MakeAndRegisterTestInfo", "gtest.dll\x00", "gtest_main.dll\x00"}},
	}
	if !filepath.IsAbs(program) {
		return nil
	}
	f, err := os.Open(program)
	if err != nil {
		return nil
	}
	defer f.Close()

	const overlap = 64 // longer than any sign
	buffer := make([]byte, 64<<10)
	var found framework
	for offset := int64(0); len(signs) > 0; offset += int64(len(buffer) - overlap) {
		n, err := f.ReadAt(buffer, offset)
		if offset == 0 && bytes.HasPrefix(buffer, []byte("#!")) || err != nil && err != io.EOF {
			return nil
		}
		for i, sign := range signs {
			if slices.ContainsFunc(sign.texts, func(text string) bool { return bytes.Contains(buffer[:n], []byte(text)) }) {
				found, signs = sign.framework, signs[:i]
				break
			}
		}
		if err == io.EOF {
			break
		}
	}
	return found
}
