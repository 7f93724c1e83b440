package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"ctestrun/internal/atomicfile"
	"ctestrun/internal/fault"
	"ctestrun/internal/htmlreport"
	"ctestrun/internal/record"
	"ctestrun/internal/result"
	"ctestrun/internal/trace"
)

// toStdout stands for standard output where a report's path is expected.
const toStdout = "-"

// outputs holds the paths of the reports that are written only on request. Any may be empty.
type outputs struct{ HTML, Trace, JSON string }

// reportFile is a report to be written.
type reportFile struct {
	flag   string
	path   string
	render func(io.Writer, *result.Run) error
}

func (o outputs) files() []reportFile {
	var files []reportFile
	for _, f := range []reportFile{
		{"--html", o.HTML, htmlreport.Write},
		{"--trace", o.Trace, trace.Write},
		{"--json", o.JSON, record.WriteJSON},
	} {
		if f.path != "" {
			files = append(files, f)
		}
	}
	return files
}

// writeReportFiles writes every report that it can, even after one has failed.
func writeReportFiles(files []reportFile, run *result.Run) (written []string, err error) {
	for _, f := range files {
		if failure := f.write(run); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", f.flag, failure))
		} else if f.path != toStdout {
			written = append(written, f.path)
		}
	}
	return written, err
}

func (f reportFile) write(run *result.Run) error {
	if f.path == toStdout {
		return f.render(os.Stdout, run)
	}
	return atomicfile.Write(f.path, func(w io.Writer) error { return f.render(w, run) })
}

// refuseClashes keeps a report from replacing another, or what it is made from.
func refuseClashes(files []reportFile, sources []string) error {
	for i, f := range files {
		if slices.ContainsFunc(sources, func(source string) bool { return atomicfile.Same(source, f.path) }) {
			return fault.Usage(fmt.Errorf("%s would replace %s, which the report is made from", f.flag, f.path), "name another file")
		}
		for _, other := range files[:i] {
			if atomicfile.Same(other.path, f.path) {
				return fault.Usage(fmt.Errorf("%s and %s both write to %s", other.flag, f.flag, f.path), "give each its own file")
			}
		}
	}
	return nil
}
