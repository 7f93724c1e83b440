// Package report writes a run to files, in any of its formats.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"ctestrun/internal/disk/atomicfile"
	"ctestrun/internal/junit"
	"ctestrun/internal/report/htmlreport"
	"ctestrun/internal/report/record"
	"ctestrun/internal/report/trace"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// Stdout stands for standard output where a report's path is expected.
const Stdout = "-"

// The formats, each named as the flag that asks for it.
const (
	HTML  = "html"
	Trace = "trace"
	JSON  = "json"
	JUnit = "output-junit"
)

// Format is a kind of report.
type Format struct {
	Flag, What string
	write      func(io.Writer, *result.Run) error
}

// Formats lists every format. strict keeps JUnit within the strict schemas.
func Formats(strict bool) []Format {
	return []Format{
		{HTML, "a web page", htmlreport.Write},
		{Trace, "a trace for Perfetto", trace.Write},
		{JSON, "the JSON record", record.WriteJSON},
		{JUnit, "a JUnit report", func(w io.Writer, run *result.Run) error { return junit.Write(w, run, junit.Options{Strict: strict}) }},
	}
}

// File is a report to be written.
type File struct {
	Format
	Path string
	// part, if set, is written in place of the whole run.
	part *result.Run
}

// Files returns one for each format that has a path.
func Files(paths map[string]string, strict bool) (files []File) {
	for _, format := range Formats(strict) {
		if path := paths[format.Flag]; path != "" {
			files = append(files, File{Format: format, Path: path})
		}
	}
	return files
}

// Write writes every report that it can, even after one has failed.
func Write(files []File, run *result.Run) (written []string, err error) {
	for _, f := range files {
		if failure := f.save(cmp.Or(f.part, run)); failure != nil {
			err = errors.Join(err, fmt.Errorf("--%s: %w", f.Flag, failure))
		} else if f.Path != Stdout {
			written = append(written, f.Path)
		}
	}
	return written, err
}

func (f File) save(run *result.Run) error {
	if f.Path == Stdout {
		return f.write(os.Stdout, run)
	}
	return atomicfile.Write(f.Path, func(w io.Writer) error { return f.write(w, run) })
}

// RefuseClashes keeps a report from replacing another, or what it is made from.
func RefuseClashes(files []File, sources []string) error {
	for i, f := range files {
		if slices.ContainsFunc(sources, func(source string) bool { return atomicfile.Same(source, f.Path) }) {
			return fault.Usage(fmt.Errorf("--%s would replace %s, which the report is made from", f.Flag, f.Path), "name another file")
		}
		for _, other := range files[:i] {
			if atomicfile.Same(other.Path, f.Path) {
				return fault.Usage(fmt.Errorf("--%s and --%s both write to %s", other.Flag, f.Flag, f.Path), "give each its own file")
			}
		}
	}
	return nil
}

// isStream reports whether a path is a device or a pipe, which takes a report only once.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == Stdout || strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") ||
		err == nil && info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0
}
