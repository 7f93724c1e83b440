package history

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"ctestrun/internal/disk/atomicfile"
	"ctestrun/internal/result"
)

const (
	formatName    = "ctestrun-history"
	formatVersion = 1
)

var (
	errDamaged = errors.New("is damaged")
	errNewer   = errors.New("is from a newer ctestrun")
)

// Load reads a history file and changes nothing. A missing file is an empty
// history. So is one that cannot be used, and the warning then says why.
func Load(path string) (h *History, warning string) {
	h, err := read(path)
	if err != nil {
		return &History{}, unused(path, err)
	}
	return h, ""
}

// Update folds a run into the file, which other runs may be updating too. It
// moves a damaged file aside, and leaves one from a newer version alone with
// the same warning as Load.
func Update(ctx context.Context, path string, run *result.Run) (warning string, err error) {
	if warning, err = update(ctx, path, run); err != nil {
		return warning, fmt.Errorf("cannot update the history %s: %w", path, err)
	}
	return warning, nil
}

func update(ctx context.Context, path string, run *result.Run) (warning string, err error) {
	unlock, err := atomicfile.Lock(ctx, path)
	if err != nil {
		return "", err
	}
	defer unlock()

	h, err := read(path)
	switch {
	case errors.Is(err, errNewer):
		return unused(path, err), nil
	case errors.Is(err, errDamaged):
		aside, err := moveAside(path)
		if err != nil {
			return "", err
		}
		h, warning = &History{}, fmt.Sprintf("started a new history and kept the damaged one as %s", aside)
	case err != nil:
		return "", err
	}
	h.learn(run, time.Now())
	return warning, atomicfile.Write(path, h.encode)
}

func unused(path string, why error) string {
	return fmt.Sprintf("the history %s is not used: it %v", path, why)
}

// moveAside renames the file without replacing one that was moved aside before.
func moveAside(path string) (string, error) {
	aside := path + ".damaged"
	for n := 2; ; n++ {
		if _, err := os.Lstat(aside); err != nil {
			return aside, os.Rename(path, aside)
		}
		aside = fmt.Sprintf("%s.damaged.%d", path, n)
	}
}

func read(path string) (*History, error) {
	// A pipe or a device could keep a reader waiting for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file")
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &History{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	return decode(data)
}

func decode(data []byte) (*History, error) {
	if len(data) == 0 {
		return &History{}, nil
	}
	var file struct {
		Format  string  `json:"format"`
		Version int     `json:"version"`
		Runs    int     `json:"runs"`
		Tests   []entry `json:"tests"`
	}
	file.Tests = make([]entry, 0, bytes.Count(data, []byte("\n{")))
	// Unmarshal carries on past values of the wrong type, so a newer file's version is known despite an error.
	err := json.Unmarshal(data, &file)
	switch {
	case file.Format == formatName && file.Version > formatVersion:
		return nil, fmt.Errorf("%w (version %d, and this one reads %d)", errNewer, file.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("%w (%w)", errDamaged, err)
	case file.Format != formatName || file.Version != formatVersion:
		return nil, fmt.Errorf("%w (no format and version of a history)", errDamaged)
	}
	for i := range file.Tests {
		if e := &file.Tests[i]; !e.plausible() {
			return nil, fmt.Errorf("%w (impossible values for %q)", errDamaged, e.Name)
		}
	}
	h := &History{runs: file.Runs, entries: file.Tests}
	h.sort()
	return h, nil
}

func (e *entry) plausible() bool {
	outOfRange := func(m micros) bool { return m < 1 || m > maxMicros }
	return !slices.ContainsFunc(e.Durations, outOfRange) &&
		!slices.ContainsFunc(e.Peaks, func(peak mebibytes) bool { return peak < 0 || peak > maxMebibytes }) &&
		(e.Guess == 0 || !outOfRange(e.Guess)) &&
		(!e.CPU.hinted() || e.CPU.Demand >= manyCores)
}

// encode writes a line for each test, which suits grep and diff and needs no copy of the whole.
func (h *History) encode(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `{"format":%q,"version":%d,"runs":%d,"tests":[`, formatName, formatVersion, h.runs)
	separator := "\n"
	for i := range h.entries {
		line, err := json.Marshal(&h.entries[i])
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s%s", separator, line)
		separator = ",\n"
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush() // reports the first write that failed
}
