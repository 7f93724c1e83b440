package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"ctestrun/internal/disk/textfile"
)

// event holds the fields of a trace event that rules look at.
type event struct {
	Name     string `json:"name"`
	Category string `json:"cat"`
	Phase    string `json:"ph"`
}

func (t Trace) check(path string) error {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	counts := make([]int, len(t.Events))
	err = readTrace(textfile.NewReader(file), func(e event) {
		for i, wanted := range t.Events {
			if wanted.covers(e) {
				counts[i]++
			}
		}
	})
	if err != nil {
		return fmt.Errorf("not a Chrome trace: %w", err)
	}
	for i, wanted := range t.Events {
		if err := wanted.judge(counts[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w Events) covers(e event) bool {
	return (w.Name == "" || w.Name == e.Name) &&
		(w.Category == "" || w.Category == e.Category || slices.Contains(strings.Split(e.Category, ","), w.Category))
}

func (w Events) judge(count int) error {
	what := "events"
	if w.Name != "" {
		what += fmt.Sprintf(" named %q", w.Name)
	}
	if w.Category != "" {
		what += fmt.Sprintf(" of category %q", w.Category)
	}
	switch {
	case w.Min == nil && w.Max == nil && count == 0:
		return fmt.Errorf("no %s", what)
	case w.Min != nil && count < *w.Min:
		return fmt.Errorf("%s: %d, but at least %d wanted", what, count, *w.Min)
	case w.Max != nil && count > *w.Max:
		return fmt.Errorf("%s: %d, but at most %d wanted", what, count, *w.Max)
	}
	return nil
}

// readTrace streams the events of a JSON array, or of an object's traceEvents.
func readTrace(r io.Reader, visit func(event)) error {
	decoder := json.NewDecoder(r)
	first, err := decoder.Token()
	switch {
	case err != nil:
	case first == json.Delim('['):
		err = readEvents(decoder, visit)
	case first == json.Delim('{'):
		err = readObject(decoder, visit)
	default:
		err = errors.New("it is neither an array nor an object")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it ends too early")
	}
	if err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows its end")
	}
	return nil
}

func readObject(decoder *json.Decoder, visit func(event)) error {
	found := false
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		if key != "traceEvents" {
			if err := decoder.Decode(new(json.RawMessage)); err != nil {
				return err
			}
			continue
		}
		if open, err := decoder.Token(); err != nil || open != json.Delim('[') {
			return errors.New("traceEvents is not an array")
		}
		if err := readEvents(decoder, visit); err != nil {
			return err
		}
		found = true
	}
	if _, err := decoder.Token(); err != nil {
		return err
	}
	if !found {
		return errors.New("it has no traceEvents")
	}
	return nil
}

// readEvents reads up to and including the bracket that closes the array.
func readEvents(decoder *json.Decoder, visit func(event)) error {
	for n := 1; decoder.More(); n++ {
		var e *event
		if err := decoder.Decode(&e); err != nil {
			if _, wrong := errors.AsType[*json.UnmarshalTypeError](err); wrong {
				return fmt.Errorf("item %d is not an event", n)
			}
			return err
		}
		switch {
		case e != nil && e.Phase != "":
			visit(*e)
		case e != nil && *e == event{} && !decoder.More():
			// Writers that put a comma after each event close with an empty object.
		default:
			return fmt.Errorf(`item %d has no "ph"`, n)
		}
	}
	_, err := decoder.Token()
	return err
}
