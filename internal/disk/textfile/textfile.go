// Package textfile reads what people and other programs saved: UTF-8, with or without a byte order mark, or UTF-16 with one.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"ctestrun/internal/result/fault"
)

// NewReader gives the text of r as UTF-8. Without a byte order mark the bytes pass unchanged.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read returns the text of a file that the user named, which may hold up to limit bytes.
func Read(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(NewReader(file), int64(limit)+1))
	if len(text) > limit {
		return "", fault.Usage(fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20), "is it the file that you meant?")
	}
	return string(text), err
}
