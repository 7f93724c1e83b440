package proc

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"ctestrun/internal/proc/environ"
)

// LookPath finds a program as a shell would that ran in dir with the
// environment env (nil: ours). The result is absolute.
func LookPath(name, dir string, env []string) (string, error) {
	if filepath.Base(name) != name {
		return executableAt(name, dir)
	}
	for _, folder := range filepath.SplitList(searchPath(env)) {
		if path, err := executableAt(filepath.Join(folder, name), dir); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: ErrNotFound}
}

func executableAt(path, dir string) (string, error) {
	if !filepath.IsAbs(path) {
		base, err := filepath.Abs(dir)
		if err != nil {
			return "", err
		}
		// Join would resolve ".." by spelling, which is wrong below a link.
		path = base + string(filepath.Separator) + path
	}
	return exec.LookPath(path)
}

func searchPath(env environ.List) string {
	if path, set := env.Lookup("PATH"); set {
		return path
	}
	return os.Getenv("PATH")
}

// Interpreter is the program in a script's first line, with its one argument if it has any.
func Interpreter(path string) []string {
	const longestLine = 256 // the kernel reads no more
	file, err := os.Open(path)
	if err != nil {
		return nil // starting it says what is wrong
	}
	defer file.Close()
	first, _ := bufio.NewReader(io.LimitReader(file, longestLine)).ReadString('\n')
	line, isScript := strings.CutPrefix(first, "#!")
	words := strings.Fields(line)
	switch {
	case !isScript:
		return nil
	case len(words) > 2:
		return []string{words[0], strings.Join(words[1:], " ")}
	}
	return words
}
