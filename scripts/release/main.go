// Command release builds ctestrun with its completions, manual pages and docs,
// and installs them or packs them into archives. It is a program of its own so
// that ctestrun need not carry a manual page generator. Run it through make.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

func main() {
	version := flag.String("version", "dev", "the version to stamp in")
	flag.Parse()
	err := errors.New("usage: release [-version V] install PREFIX | dist DIR OS/ARCH [OS/ARCH ...]")
	switch args := flag.Args(); {
	case len(args) == 2 && args[0] == "install":
		err = install(*version, args[1])
	case len(args) > 2 && args[0] == "dist":
		err = dist(*version, args[1], args[2:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// file is one file of a release. Its name is a path with slashes, below a prefix such as /usr/local.
type file struct {
	name string
	mode os.FileMode
	data []byte
}

func install(version, prefix string) error {
	binary, err := build(version, runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return err
	}
	files, err := shared(version)
	if err != nil {
		return err
	}
	for _, f := range append(files, binary) {
		if err := f.writeBelow(prefix); err != nil {
			return fmt.Errorf("%w\n  choose another place with: make install PREFIX=DIR", err)
		}
	}
	installed := filepath.Join(prefix, binary.name)
	fmt.Println("Installed", installed)
	if !slices.Contains(filepath.SplitList(os.Getenv("PATH")), filepath.Dir(installed)) {
		fmt.Println("Add", filepath.Dir(installed), "to your PATH.")
	}
	return nil
}

func (f file) writeBelow(dir string) error {
	path := filepath.Join(dir, f.name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// A running program cannot be overwritten, but it can be replaced.
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, f.data, f.mode)
}

func dist(version, dir string, targets []string) error {
	files, err := shared(version)
	if err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, target := range targets {
		goos, goarch, _ := strings.Cut(target, "/")
		binary, err := build(version, goos, goarch)
		if err != nil {
			return err
		}
		top := fmt.Sprintf("ctestrun-%s-%s-%s", version, goos, goarch)
		pack := packTar
		if goos == "windows" {
			pack = packZip
		}
		archive, err := pack(top, append(slices.Clip(files), binary))
		if err != nil {
			return err
		}
		if err := archive.writeBelow(dir); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive.data), archive.name)
		fmt.Println(filepath.Join(dir, archive.name))
	}
	return file{"SHA256SUMS", 0o644, checksums.Bytes()}.writeBelow(dir)
}

// build makes a static binary.
func build(version, goos, goarch string) (file, error) {
	name := "bin/ctestrun"
	if goos == "windows" {
		name += ".exe"
	}
	dir, err := os.MkdirTemp("", "ctestrun-release")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, name)
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", path, "./cmd/ctestrun")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return file{}, fmt.Errorf("building for %s/%s: %w", goos, goarch, err)
	}
	data, err := os.ReadFile(path)
	return file{name, 0o755, data}, err
}
