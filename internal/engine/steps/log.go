package steps

import (
	"errors"
	"os"
	"path/filepath"
)

// Log is a file for a command's output. It keeps its first error, so that a
// full disk does not disturb the command. Without a Path it discards all.
type Log struct {
	Path string
	Err  error

	file *os.File
}

// Open makes the file and its folder. Otherwise the first write does, so that a silent command leaves no file.
func (l *Log) Open() error {
	if l.Path == "" || l.file != nil || l.Err != nil {
		return l.Err
	}
	if l.Err = os.MkdirAll(filepath.Dir(l.Path), 0o777); l.Err == nil {
		l.file, l.Err = os.Create(l.Path)
	}
	return l.Err
}

// Write never fails.
func (l *Log) Write(p []byte) (int, error) {
	if len(p) > 0 && l.Path != "" && l.Open() == nil {
		_, l.Err = l.file.Write(p)
	}
	return len(p), nil
}

// Close returns any error that left a gap in the file.
func (l *Log) Close() error {
	if l.file == nil {
		return l.Err
	}
	return errors.Join(l.Err, l.file.Close())
}
