package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"time"
)

// packTar puts files into top.tar.gz, below a directory named top. It lists no
// directories, so unpacking it over /usr/local changes the owner and mode of none.
func packTar(top string, files []file) (file, error) {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		header := tar.Header{Name: top + "/" + f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: time.Now().Truncate(time.Second)}
		if err := archive.WriteHeader(&header); err != nil {
			return file{}, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return file{}, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return file{top + ".tar.gz", 0o644, data.Bytes()}, err
}

// packZip puts files into top.zip, below a directory named top.
func packZip(top string, files []file) (file, error) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, f := range files {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: top + "/" + f.name, Method: zip.Deflate, Modified: time.Now()})
		if err != nil {
			return file{}, err
		}
		if _, err := w.Write(f.data); err != nil {
			return file{}, err
		}
	}
	err := archive.Close()
	return file{top + ".zip", 0o644, data.Bytes()}, err
}
