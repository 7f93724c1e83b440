package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"
)

// The tar archives are tested by installing from one, in e2e.
func TestZipHoldsFilesBelowOneDirectory(t *testing.T) {
	archive, err := packZip("top", []file{{"bin/ctestrun.exe", 0o755, []byte("MZ")}})
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := zip.NewReader(bytes.NewReader(archive.data), int64(len(archive.data)))
	if err != nil {
		t.Fatal(err)
	}
	data, err := fs.ReadFile(unpacked, "top/bin/ctestrun.exe")
	if archive.name != "top.zip" || string(data) != "MZ" {
		t.Errorf("%s holds %q (%v)", archive.name, data, err)
	}
}
