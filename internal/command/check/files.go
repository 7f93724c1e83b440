package check

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// Earlier holds the times of the files that were there before an attempt.
type Earlier map[string]time.Time

// Survey notes the files that already match, so that an attempt cannot pass on what another left.
func (e Earlier) Survey(r Rules, dir string) {
	globs := slices.Clone(r.Files)
	for _, trace := range r.Traces {
		globs = append(globs, trace.File)
	}
	for _, glob := range globs {
		files, _ := Find(dir, glob) // the check itself reports the error
		for _, file := range files {
			// A folder's time does not tell whether its files were written again.
			if info, err := os.Stat(file); err == nil && !info.IsDir() {
				e[file] = info.ModTime()
			}
		}
	}
}

func (e Earlier) untouched(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.ModTime().Equal(e[file])
}

func (r Rules) fileProblems(dir string, earlier Earlier) []string {
	var problems []string
	report := func(err error) {
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	for _, glob := range r.Files {
		_, err := findNew(dir, glob, earlier)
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
		files, err := findNew(dir, trace.File, earlier)
		report(err)
		for _, file := range files {
			if err := trace.check(file); err != nil {
				report(fmt.Errorf("trace %s: %w", file, err))
			}
		}
	}
	return problems
}

func findNew(dir, glob string, earlier Earlier) ([]string, error) {
	files, err := Find(dir, glob)
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, fmt.Errorf("no file matches %s in %s", glob, dir)
	}
	files = slices.DeleteFunc(files, earlier.untouched)
	if len(files) == 0 {
		return nil, fmt.Errorf("only files from before the test match %s in %s", glob, dir)
	}
	return files, nil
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
