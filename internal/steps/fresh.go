package steps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxHashed is the largest input that is compared by content. Reading model
// weights on every run would take longer than many a step, so their size and time count.
const maxHashed = 8 << 20

// fingerprint holds digests of all that a step's work depends on.
type fingerprint struct {
	Command string `json:"command"`
	Env     string `json:"env"`
	Inputs  string `json:"inputs"`
	Needs   string `json:"needs"`
}

func (t task) skippable() bool { return len(t.inputs)+len(t.outputs) > 0 }

// reasonToRun compares a step with its last run. The reason is empty if it is up to date.
func (r *runner) reasonToRun(ctx context.Context, n *node, needs outcome, last record) (now fingerprint, reason string) {
	if !n.skippable() {
		return now, "it has no inputs or outputs"
	}
	inputs, err := r.digestInputs(ctx, n)
	now = fingerprint{
		Command: digest(digest(n.argv...), n.dir, digest(n.clean...)),
		Env:     digest(digest(n.env...), digest(r.ownEnv...), digest(r.mentionedEnv(n)...)),
		Inputs:  inputs,
		Needs:   needs.token,
	}
	switch {
	case err != nil:
		return now, "an input cannot be read: " + err.Error()
	case last.Token == "":
		return now, "it has not been done yet"
	case now.Command != last.Command:
		return now, "its command changed"
	case now.Env != last.Env:
		return now, "its environment changed"
	case now.Inputs != last.Inputs:
		return now, "its inputs changed"
	case now.Needs != last.Needs:
		return now, "a step that it needs has run"
	}
	if missing := r.missingOutput(n); missing != "" {
		return now, missing + " is missing"
	}
	return now, ""
}

// mentionedEnv returns the inherited variables that the step names, as $X,
// ${X} or %X%. The rest do not count: some differ in every shell and CI job.
func (r *runner) mentionedEnv(n *node) []string {
	names := map[string]bool{}
	for _, word := range slices.Concat(n.argv, n.env) {
		for i, c := range word {
			if c == '$' || c == '%' {
				rest := strings.TrimPrefix(word[i+1:], "{")
				if end := strings.IndexFunc(rest, notInName); end >= 0 {
					rest = rest[:end]
				}
				names[rest] = true
			}
		}
	}
	delete(names, "PWD") // these two are ours to set
	delete(names, "CTESTRUN_OUTPUT")
	var env []string
	for _, entry := range r.Env {
		if name, _, _ := strings.Cut(entry, "="); names[name] {
			env = append(env, entry)
		}
	}
	slices.Sort(env)
	return env
}

func (r *runner) missingOutput(n *node) string {
	for _, output := range n.outputs {
		if len(r.matches(output)) == 0 {
			return readable(output)
		}
	}
	return ""
}

// matches returns the path if it exists, and otherwise what it matches as a glob.
func (r *runner) matches(pattern string) []string {
	path := r.path(pattern)
	if _, err := os.Stat(path); err == nil {
		return []string{path}
	}
	if !isGlob(pattern) {
		return nil
	}
	// The root's own name is no part of the pattern.
	base, glob := doublestar.SplitPattern(filepath.ToSlash(pattern))
	base = r.path(base)
	found, _ := doublestar.Glob(os.DirFS(base), glob, doublestar.WithNoFollow()) // a bad pattern matches nothing
	for i := range found {
		found[i] = filepath.Join(base, found[i])
	}
	slices.Sort(found)
	return found
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

// inputDigest sums up files and folders.
type inputDigest struct {
	sum  hash.Hash
	root string
	// skip holds what the step or ctestrun writes.
	skip map[string]bool
	// entered holds the real paths of folders, since links may lead in a circle.
	entered map[string]bool
}

// digestInputs fails if an input is absent, so that a mistyped one cannot keep a step up to date for ever.
func (r *runner) digestInputs(ctx context.Context, n *node) (string, error) {
	d := inputDigest{sum: sha256.New(), root: r.Root, skip: map[string]bool{r.StateDir: true}, entered: map[string]bool{}}
	for _, root := range r.Roots {
		d.skip[filepath.Join(root, "Testing")] = true
	}
	if n.log != "" {
		d.skip[r.path(n.log)] = true
	}
	for _, output := range n.outputs {
		for _, path := range r.matches(output) {
			d.skip[path] = true
		}
	}
	for _, input := range n.inputs {
		paths := r.matches(input)
		if len(paths) == 0 {
			return "", fmt.Errorf("nothing matches %s", readable(input))
		}
		for _, path := range paths {
			if isGlob(input) && d.skip[path] {
				continue
			}
			if err := d.add(ctx, path); err != nil {
				return "", err
			}
		}
	}
	return hex.EncodeToString(d.sum.Sum(nil)[:16]), nil
}

func (d *inputDigest) add(ctx context.Context, path string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	name := strings.TrimPrefix(path, d.root)
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return d.addFolder(ctx, path)
	case err != nil || !info.Mode().IsRegular(): // a dangling link, a pipe or a device
		fmt.Fprintf(d.sum, "%q\n", name)
	case info.Size() > maxHashed:
		fmt.Fprintf(d.sum, "%q %d at %d\n", name, info.Size(), info.ModTime().UnixNano())
	default:
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		fmt.Fprintf(d.sum, "%q %d\n", name, len(content))
		d.sum.Write(content)
	}
	return nil
}

func (d *inputDigest) addFolder(ctx context.Context, folder string) error {
	target, err := filepath.EvalSymlinks(folder)
	if err != nil || d.entered[target] {
		return err
	}
	d.entered[target] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		// Python writes __pycache__ beside the scripts that a step runs.
		if d.skip[path] || entry.Name() == ".git" || entry.Name() == "__pycache__" {
			continue
		}
		if err := d.add(ctx, path); err != nil {
			return err
		}
	}
	return nil
}
