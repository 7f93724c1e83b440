package steps

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/disk/fingerprint"
)

// files are prints by path, from the root where they lie below it.
type files map[string]fingerprint.Print

func byContent(p fingerprint.Print) string { return p.Sum }
func byVersion(p fingerprint.Print) string { return p.Sum + p.Version }

// asLeft includes the time, which alone shows that another tree has touched a marker such as "done".
func asLeft(p fingerprint.Print) string { return fmt.Sprint(p.Sum, " ", p.Modified.UnixMicro()) }

func (f files) marks(mark func(fingerprint.Print) string) map[string]string {
	marks := make(map[string]string, len(f))
	for name, p := range f {
		marks[name] = mark(p)
	}
	return marks
}

func firstDifference(a, b map[string]string) string {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))) {
		if a[name] != b[name] {
			return name
		}
	}
	return ""
}

// inputs are the files that a step reads.
type inputs struct {
	// inOutput were named inside one of its outputs. The others may take in an output by the way.
	inOutput, others files
}

// without leaves out what the step wrote itself.
func (in inputs) without(outputs files) files {
	written := map[string]bool{}
	for _, p := range outputs {
		written[p.Real] = true
	}
	rest := maps.Clone(in.others)
	maps.DeleteFunc(rest, func(_ string, p fingerprint.Print) bool { return written[p.Real] })
	maps.Copy(rest, in.inOutput)
	return rest
}

func (r *graphRun) inputs(ctx context.Context, t *task) (inputs, error) {
	in := inputs{files{}, files{}}
	passOver := r.ownFolders()
	if t.log != "" {
		passOver = append(slices.Clip(passOver), realPath(r.path(t.log)))
	}
	for _, pattern := range t.inputs {
		base, _ := r.split(pattern)
		into := in.others
		if slices.ContainsFunc(t.outputs, func(output string) bool { return holds(r.path(output), base) }) {
			into = in.inOutput
		}
		if err := r.collect(ctx, into, pattern, passOver); err != nil {
			return in, fmt.Errorf("its input %w", err)
		}
	}
	return in, nil
}

func (r *graphRun) outputs(ctx context.Context, t *task) (files, error) {
	out := files{}
	for _, pattern := range t.outputs {
		if err := r.collect(ctx, out, pattern, r.ownFolders()); err != nil {
			return nil, fmt.Errorf("its output %w", err)
		}
	}
	return out, nil
}

// collect fails if nothing matches, so that a mistyped input cannot keep a step up to date for ever.
func (r *graphRun) collect(ctx context.Context, into files, pattern string, passOver []string) error {
	paths, err := r.find(ctx, pattern, passOver)
	if err == nil && len(paths) == 0 {
		return fmt.Errorf("%s is missing", readable(pattern))
	}
	for i := 0; i < len(paths) && err == nil; i++ {
		into[strings.TrimPrefix(paths[i], r.Root+string(filepath.Separator))], err = r.prints.Take(ctx, paths[i])
	}
	if err != nil {
		return fmt.Errorf("%s cannot be read: %w", readable(pattern), err)
	}
	return nil
}

func (r *graphRun) missingOutput(ctx context.Context, t *task) string {
	for _, output := range t.outputs {
		if paths, err := r.find(ctx, output, r.ownFolders()); err == nil && len(paths) == 0 {
			return readable(output)
		}
	}
	return ""
}

// findOwnFolders returns the real paths of the folders in which ctestrun and ctest write in every run.
func (r *graphRun) findOwnFolders() []string {
	paths := []string{realPath(r.StateDir)}
	for _, tree := range r.Roots {
		paths = append(paths, realPath(filepath.Join(tree, "Testing", "ctestrun")), realPath(filepath.Join(tree, "Testing", "Temporary")))
	}
	return paths
}

// realPath resolves the links in path, if they lead anywhere.
func realPath(path string) string {
	if resolved, err := resolveLinks(path); err == nil {
		return resolved
	}
	return path
}
