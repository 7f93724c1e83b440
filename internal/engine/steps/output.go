package steps

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/disk/textfile"
	"ctestrun/internal/result"
)

// maxLine is where a line that never ends is cut.
const maxLine = 32 << 10

// output carries what a step prints to the console, the report and its log.
// A daemon may keep the pipe open, so the end of the step's own output is a
// mark that we write after it has exited. What follows goes to the log alone.
type output struct {
	pipe    *os.File
	mark    []byte
	marked  chan string // gives the log's path, if there is one, when the mark has been read
	capture *ctest.Capture
	log     Log
}

func (r *graphRun) follow(t *task) (*output, error) {
	o := &output{mark: []byte(rand.Text() + "\n"), marked: make(chan string), capture: ctest.NewCapture(ctest.Limits{})}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.pipe = writer
	if t.log != "" {
		o.log.Path = r.path(t.log)
		if err := o.log.Open(); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot write the log: %w", err), reader.Close(), writer.Close())
		}
	} else if !r.stateless() {
		o.log.Path = statePath(r.StateDir, t.step, t.id, ".log")
	}
	go func() {
		defer reader.Close()
		lines := bufio.NewScanner(reader)
		lines.Split(o.splitLines)
		for ended := false; !ended && lines.Scan(); {
			var line []byte
			line, ended = bytes.CutSuffix(lines.Bytes(), o.mark)
			if len(line) > 0 {
				_, _ = o.capture.Write(line) // neither writer fails
				_, _ = o.log.Write(line)
				r.emit(result.Event{Kind: result.StepOutput, Step: &result.Step{Name: t.label}, Text: strings.TrimRight(string(line), "\r\n")})
			}
		}
		if o.log.Err != nil {
			r.notice("the log of step %s is incomplete: %v", t.label, o.log.Err)
		}
		if o.log.file != nil {
			o.marked <- o.log.Path
		}
		close(o.marked)
		for lines.Scan() {
			_, _ = o.log.Write(lines.Bytes())
		}
		_ = o.log.Close() // the step is over, and nobody is left to tell
	}()
	return o, nil
}

// splitLines keeps line ends, and never cuts where the mark may have begun.
func (o *output) splitLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	switch end := bytes.IndexByte(data, '\n'); {
	case end >= 0:
		advance = end + 1
	case len(data) >= maxLine+len(o.mark):
		advance = maxLine
	case atEOF && len(data) > 0:
		advance = len(data)
	default:
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}

// finish waits until all that the step printed has been passed on, and records it.
func (o *output) finish(step *result.Step) {
	_, _ = o.pipe.Write(o.mark) // if the reader has gone, so has the need
	_ = o.pipe.Close()
	step.Log = <-o.marked
	step.Output = o.capture.Text(step.Status == result.Passed)
}

// readValues reads the KEY=VALUE lines that a step wrote to $CTESTRUN_OUTPUT.
func readValues(path string) (map[string][]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parseValues(file)
}

func parseValues(file io.Reader) (map[string][]byte, error) {
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), maxValue+1))
	if err != nil {
		return nil, fmt.Errorf("$CTESTRUN_OUTPUT: %w", err)
	}
	if len(text) > maxValue {
		return nil, errors.New("$CTESTRUN_OUTPUT holds more than 1 MiB; write the path of a file there instead")
	}
	values := map[string][]byte{}
	for i, line := range bytes.Split(text, []byte("\n")) {
		name, value, found := bytes.Cut(bytes.TrimSuffix(line, []byte("\r")), []byte("="))
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case !found || len(name) == 0 || bytes.ContainsFunc(name, notInName) || bytes.IndexByte(value, 0) >= 0:
			// The line is not quoted, since it may be part of a secret.
			return nil, fmt.Errorf("line %d of $CTESTRUN_OUTPUT is not KEY=VALUE", i+1)
		default:
			values[string(name)] = value
		}
	}
	return values, nil
}

// notInName reports whether r cannot be part of a variable's name.
func notInName(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}
