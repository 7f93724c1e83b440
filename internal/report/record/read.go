package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"ctestrun/internal/disk/textfile"
	"ctestrun/internal/result"
)

// Read loads a journal or a JSON record. For any other file the error is [ErrForeign].
func Read(path string) (*result.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	run, err := decode(textfile.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, nil
}

func decode(r io.Reader) (*result.Run, error) {
	decoder := json.NewDecoder(r)
	var first struct {
		header
		result.Run
	}
	err := decoder.Decode(&first)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	}
	if _, syntax := errors.AsType[*json.SyntaxError](err); (syntax || errors.Is(err, io.ErrUnexpectedEOF)) && opensObject(decoder) {
		return nil, fmt.Errorf("damaged JSON: %w", err)
	}
	// The version comes before any other complaint, since a newer one may change a field's type.
	if err := first.check(); err != nil {
		return nil, err
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("damaged record: %w", err)
	case first.Format == journalFormat:
		return replayJournal(decoder)
	case decoder.More():
		return nil, errors.New("damaged record: more text follows its end")
	}
	return &first.Run, nil
}

// opensObject reports whether the text that the decoder could not parse begins as JSON would.
func opensObject(decoder *json.Decoder) bool {
	token, _ := json.NewDecoder(decoder.Buffered()).Token()
	return token == json.Delim('{')
}
