package steps

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

const stampVersion = 1

// stamp is the file that remembers the successful runs of a step. Runs that
// make the same outputs share one, because each overwrites the others' work.
type stamp struct {
	Version int               `json:"version"`
	Runs    map[string]record `json:"runs"` // by the task's id
}

// record is one successful run.
type record struct {
	conditions
	// Read and Left mark each input and output, unless Doubt says why they cannot be relied on.
	Read  map[string]string `json:"read,omitempty"`
	Left  map[string]string `json:"left,omitempty"`
	Doubt string            `json:"doubt,omitempty"`
	Token string            `json:"token"`
	// Values were written to $CTESTRUN_OUTPUT. They need not be UTF-8.
	Values map[string][]byte `json:"values,omitempty"`
}

func stampPath(stateDir string, t *task) string {
	if len(t.outputs) > 0 {
		return statePath(stateDir, t.step, digest(append([]string{t.step}, t.outputs...)...), ".json")
	}
	return statePath(stateDir, t.step, keyOf(t.step, t.used), ".json")
}

// statePath names a file after a step, whatever characters that holds.
func statePath(stateDir, step, key, extension string) string {
	name := strings.Map(func(r rune) rune {
		if notInName(r) {
			return '-'
		}
		return r
	}, step)
	return filepath.Join(stateDir, name[:min(len(name), 64)]+"-"+key[:16]+extension)
}

// readStamp takes a missing or damaged file, or one of another version, for an empty one: the step runs.
func readStamp(path string) stamp {
	var s stamp
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &s) != nil || s.Version != stampVersion || s.Runs == nil {
		return stamp{Version: stampVersion, Runs: map[string]record{}}
	}
	return s
}

// forget is called before t runs, so that an interrupted run never counts as
// done. Runs with other parameters go too, unless this graph also holds them.
func (s stamp) forget(path string, t *task, g *Graph) error {
	before := len(s.Runs)
	maps.DeleteFunc(s.Runs, func(id string, _ record) bool { return id == t.id || g.byID[id] == nil })
	if len(s.Runs) == before {
		return nil
	}
	return s.write(path)
}

func (s stamp) write(path string) error {
	// A step may have removed the build tree, and the folder with it.
	if err := makeStateDir(filepath.Dir(path)); err != nil {
		return err
	}
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	// It is written in place, under the step's lock, since half a stamp reads as none.
	return os.WriteFile(path, data, 0o600)
}

// makeStateDir makes a private folder, since stamps hold the values that steps wrote.
func makeStateDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}

// digest is different for any two lists of texts.
func digest(parts ...string) string {
	var all []byte
	for _, part := range parts {
		all = append(binary.AppendUvarint(all, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(all)
	return hex.EncodeToString(sum[:16])
}
