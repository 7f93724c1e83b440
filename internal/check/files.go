package check

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

func (r Rules) fileProblems(dir string) []string {
	var problems []string
	report := func(err error) {
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	for _, glob := range r.Files {
		_, err := findSome(dir, glob)
		report(err)
	}
	for _, glob := range r.NoFiles {
		files, err := Find(dir, glob)
		if len(files) > 0 {
			err = fmt.Errorf("no file may match %s, but there is %s", glob, files[0])
		}
		report(err)
	}
	for _, trace := range r.Traces {
		files, err := findSome(dir, trace.File)
		report(err)
		for _, file := range files {
			if err := trace.check(file); err != nil {
				report(fmt.Errorf("trace %s: %w", file, err))
			}
		}
	}
	return problems
}

func findSome(dir, glob string) ([]string, error) {
	files, err := Find(dir, glob)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("no file matches %s in %s", glob, dir)
	}
	return files, err
}

// Find returns the paths that match a glob. A relative one starts at dir,
// whose own name is never taken for a pattern.
func Find(dir, glob string) ([]string, error) {
	base, rest := doublestar.SplitPattern(path.Clean(filepath.ToSlash(glob)))
	if rest == "" || strings.Trim(rest, ".") == "" {
		base, rest = path.Join(base, rest), "."
	}
	if !filepath.IsAbs(base) {
		base = filepath.Join(dir, base)
	}
	// A folder that cannot be read must not pass for one without the file.
	files, err := doublestar.Glob(os.DirFS(base), rest, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if err != nil {
		return nil, fmt.Errorf("looking for %s in %s: %w", rest, base, err)
	}
	for i, file := range files {
		files[i] = filepath.Join(base, file)
	}
	return files, nil
}
