// Package atomicfile replaces files so that no reader ever sees half of one,
// and locks them between processes.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Write gives path the bytes that fill writes: all of them, or on an error
// none. It makes missing folders, follows links and keeps the file's
// permissions. A device, a pipe or an open descriptor is written directly.
func Write(path string, fill func(io.Writer) error) error {
	if err := write(path, fill); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func write(path string, fill func(io.Writer) error) error {
	path, err := resolve(path)
	if err != nil {
		return err
	}
	old, _ := os.Stat(path) // nil if there is none
	if old != nil && (!old.Mode().IsRegular() || isDescriptor(path)) {
		stream, err := openStream(path)
		if err != nil {
			return withoutPath(err)
		}
		return fillAndClose(stream, fill)
	}

	temp, release, err := createTemp(path)
	if err != nil {
		return withoutPath(err)
	}
	defer release()
	if old != nil {
		_ = temp.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	if err = fillAndClose(temp, fill); err == nil {
		err = replace(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // else the next write does
	}
	return err
}

func fillAndClose(file *os.File, fill func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 64<<10)
	err := fill(buffered)
	if err == nil {
		err = withoutPath(buffered.Flush())
	}
	if closeErr := file.Close(); err == nil {
		err = withoutPath(closeErr)
	}
	return err
}

// withoutPath drops the name of a temporary file, which means nothing to a user.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// createTemp makes a file beside path. Writers take the first numbered name
// that nobody has locked, so what a killed one left is reused and cannot pile up.
func createTemp(path string) (temp *os.File, release func(), err error) {
	create := func(name string) (*os.File, error) {
		return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	const slots = 16
	for slot := range slots {
		name := beside(path, strconv.Itoa(slot)+".tmp")
		unlock, ok, _ := tryLock(name + ".lock")
		if !ok {
			continue
		}
		_ = os.Remove(name) // mostly there is none
		if temp, err := create(name); err == nil {
			return temp, unlock, nil
		}
		unlock()
	}
	// The file system has no locks, or the folder cannot be written and this says why.
	temp, err = create(beside(path, rand.Text()+".tmp"))
	return temp, func() {}, err
}

// beside names a hidden companion of path that fits the limit on a file's name.
func beside(path, suffix string) string {
	dir, name := filepath.Split(path)
	return dir + "." + strings.ToValidUTF8(name[:min(len(name), 200)], "") + "." + suffix
}

// maxLinks is where Linux too gives up on a chain of links.
const maxLinks = 40

// resolve follows links to the file that they name, which need not exist, and makes its folder.
func resolve(path string) (string, error) {
	for range maxLinks {
		dir, _ := filepath.Split(path)
		if dir != "" {
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return "", err
			}
		}
		target, err := os.Readlink(path)
		if err != nil || isDescriptor(path) {
			return path, nil //nolint:nilerr // it is no link
		}
		if filepath.IsAbs(target) {
			dir = ""
		}
		// Join would resolve ".." by spelling, which is wrong below a link.
		path = dir + target
	}
	return "", syscall.ELOOP
}

// isDescriptor reports whether path names a file that we have open, as /dev/stdout leads to.
func isDescriptor(path string) bool {
	dir := filepath.Dir(path)
	return dir == "/dev/fd" || dir == "/proc/self/fd"
}
