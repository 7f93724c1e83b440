package ctest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"ctestrun/internal/proc"
	"ctestrun/internal/result/fault"
)

const installHint = "install CMake 3.21 or newer (apt-get install cmake, brew install cmake), or name its ctest with --ctest"

// Version is a release of ctest.
type Version struct{ Major, Minor int }

// AtLeast reports whether v is that release or a later one.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || v.Major == major && v.Minor >= minor
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// Find returns the absolute path of the named ctest, or of the one on PATH.
func Find(name string) (string, error) {
	if name == "" {
		name = "ctest"
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fault.Broken(fmt.Errorf("cannot find ctest: %w", err), installHint)
	}
	return filepath.Abs(path)
}

// Program is a ctest that is asked about a tree, as opposed to running its tests.
type Program struct {
	Path    string
	Env     []string
	Keeper  *proc.Keeper
	Self    string // the path of ctestrun
	Scratch string // a private folder
}

func (p Program) privateDir() (string, error) {
	// A test may have emptied the temporary folder.
	if err := os.MkdirAll(p.Scratch, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(p.Scratch, "read")
}

func (p Program) ctest(ctx context.Context, dir string, env []string, args ...string) (output, error) {
	return p.call(ctx, dir, env, append([]string{p.Path}, args...)...)
}

// output is what a finished command printed.
type output struct{ stdout, stderr []byte }

// call runs a command to its end. Its output goes to files, so that a child
// which keeps them open holds nothing up.
func (p Program) call(ctx context.Context, dir string, env []string, argv ...string) (output, error) {
	_ = os.MkdirAll(p.Scratch, 0o700) // CreateTemp says what is wrong
	var files [2]*os.File
	for i := range files {
		file, err := os.CreateTemp(p.Scratch, "output")
		if err != nil {
			return output{}, err
		}
		defer os.Remove(file.Name())
		defer file.Close()
		files[i] = file
	}
	process, err := p.Keeper.Start(proc.Spec{Argv: argv, Dir: dir, Env: env, Stdout: files[0], Stderr: files[1]})
	if err != nil {
		return output{}, err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	exit := process.Wait()
	if ctx.Err() != nil {
		return output{}, context.Cause(ctx)
	}
	var out output
	if out.stdout, err = os.ReadFile(files[0].Name()); err != nil {
		return out, err
	}
	if out.stderr, err = os.ReadFile(files[1].Name()); err != nil {
		return out, err
	}
	if !exit.Success() {
		return out, fmt.Errorf("%s\n%s", exit, out.tail())
	}
	return out, nil
}

// tail is the end of what the command said, for an error message.
func (o output) tail() []byte {
	said := bytes.TrimSpace(o.stderr)
	if len(said) == 0 {
		said = bytes.TrimSpace(o.stdout)
	}
	return said[max(0, len(said)-4096):]
}

// explain turns the failure of a query into an error that names its cause.
func (p Program) explain(ctx context.Context, tree string, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	out, err := p.ctest(ctx, p.Scratch, p.Env, "--version")
	text, isCtest := strings.CutPrefix(string(out.stdout), "ctest")
	if err != nil || !isCtest {
		return fault.Broken(fmt.Errorf("%s does not work as ctest: %w", p.Path, cause), installHint)
	}
	_, text, _ = strings.Cut(text, "version ")
	if _, err := p.supported(text); err != nil {
		return err
	}
	return fault.Broken(fmt.Errorf("ctest cannot list the tests of %s: %w", tree, cause), "")
}

func (p Program) supported(text string) (Version, error) {
	var v Version
	if _, err := fmt.Sscanf(text, "%d.%d", &v.Major, &v.Minor); err != nil {
		return v, fault.Broken(fmt.Errorf("cannot tell which version %s is", p.Path), installHint)
	}
	if !v.AtLeast(3, 21) {
		return v, fault.Broken(fmt.Errorf("%s is ctest %s, which is too old", p.Path, strings.Fields(text)[0]), installHint)
	}
	return v, nil
}
