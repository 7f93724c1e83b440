package history

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"ctestrun/internal/result"
)

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func encoded(t *testing.T, h *History) string {
	t.Helper()
	var out bytes.Buffer
	if err := h.encode(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestVersion1OpensWhole(t *testing.T) {
	sample := strings.ReplaceAll(contents(t, "testdata/version-1.json"), "\r\n", "\n")
	for _, text := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n")} {
		path := filepath.Join(t.TempDir(), "history.json")
		put(t, path, text)
		h, warning := Load(path)
		if got := encoded(t, h); got != sample || warning != "" {
			t.Fatalf("got %s with the warning %q", got, warning)
		}
		wantEstimate(t, h, Key{Suite: "unit", Name: "same", Class: "d2"}, 2*time.Millisecond)
		wantEstimate(t, h, Key{Name: "batched"}, 350*time.Microsecond)
		if got := h.Processors(Key{Name: "spins"}, 8); got != 2 {
			t.Errorf("got %d processors", got)
		}
	}
}

func TestAMissingOrEmptyFileIsAnEmptyHistory(t *testing.T) {
	dir := t.TempDir()
	put(t, filepath.Join(dir, "empty"), "")
	for _, name := range []string{"empty", "new/folder/history.json"} {
		path := filepath.Join(dir, name)
		if _, warning := Load(path); warning != "" {
			t.Errorf("%s: %s", name, warning)
		}
		if warning, err := Update(t.Context(), path, alone(pass(time.Second))); warning != "" || err != nil {
			t.Errorf("%s: %q, %v", name, warning, err)
		}
		h, _ := Load(path)
		wantEstimate(t, h, Key{Name: "a"}, time.Second)
	}
}

func TestADamagedFileIsKeptAside(t *testing.T) {
	sample := contents(t, "testdata/version-1.json")
	path := filepath.Join(t.TempDir(), "history.json")
	damages := []string{sample[:100], "\x00\x00", `{"version":6,"testPresets":[]}`, strings.Replace(sample, "3000", "-3000", 1)}
	for _, damaged := range damages {
		put(t, path, damaged)
		if h, warning := Load(path); len(h.entries) > 0 || !strings.Contains(warning, "damaged") || contents(t, path) != damaged {
			t.Errorf("Load of %q: %q", damaged, warning)
		}
		if warning, err := Update(t.Context(), path, alone(pass(time.Second))); err != nil || !strings.Contains(warning, path+".damaged") {
			t.Errorf("Update of %q: %q, %v", damaged, warning, err)
		}
		h, _ := Load(path)
		wantEstimate(t, h, Key{Name: "a"}, time.Second)
	}
	for i, suffix := range []string{".damaged", ".damaged.2", ".damaged.3", ".damaged.4"} {
		if got := contents(t, path+suffix); got != damages[i] {
			t.Errorf("%s holds %q", suffix, got)
		}
	}
}

func TestANewerFileIsLeftUntouched(t *testing.T) {
	const newer = `{"tests":{"a":{"shape":"new"}},"format":"ctestrun-history","version":2}`
	path := filepath.Join(t.TempDir(), "history.json")
	put(t, path, newer)
	_, loadWarning := Load(path)
	warning, err := Update(t.Context(), path, alone(pass(time.Second)))
	if err != nil || !strings.Contains(warning, "newer") || warning != loadWarning || contents(t, path) != newer {
		t.Errorf("got %q, %q, %v and the file %s", loadWarning, warning, err, contents(t, path))
	}
}

func TestAFolderIsNotMistakenForADamagedFile(t *testing.T) {
	dir := t.TempDir()
	_, warning := Load(dir)
	_, err := Update(t.Context(), dir, alone(pass(time.Second)))
	if _, statErr := os.Stat(dir); warning == "" || err == nil || statErr != nil {
		t.Errorf("got %q, %v, %v", warning, err, statErr)
	}
}

func TestConcurrentUpdatesAreAllKept(t *testing.T) {
	const runs = 16
	path := filepath.Join(t.TempDir(), "history.json")
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() {
			run := runOf(test("shared", pass(time.Second)), test(fmt.Sprint("own", i), pass(time.Second)))
			if warning, err := Update(t.Context(), path, run); warning != "" || err != nil {
				t.Error(warning, err)
			}
		})
	}
	all.Wait()
	if h, _ := Load(path); len(h.entries) != runs+1 || len(h.find(Key{Name: "shared"}).Outcomes) != runs {
		t.Errorf("got %s", contents(t, path))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(contents(f, "testdata/version-1.json")))
	f.Add([]byte(`{"format":"ctestrun-history","version":1,"tests":[{"name":"a","cpu":{"alone":-1}},{"name":"a"},null]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := decode(data)
		if err != nil {
			return
		}
		h.Trends(func(Key) bool { return true }, 10)
		h.learn(pair(starved(time.Second)), noon())
		if _, err := decode([]byte(encoded(t, h))); err != nil {
			t.Errorf("an update spoilt the file: %v", err)
		}
	})
}

func BenchmarkLoadAndUpdate(b *testing.B) {
	for _, size := range []int{20, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			run := &result.Run{}
			for i := range size {
				run.Tests = append(run.Tests, test(fmt.Sprintf("Suite%d.Case%d", i%1000, i), pass(time.Duration(i+1000)*time.Microsecond)))
			}
			h := &History{}
			for range keptDurations {
				h.learn(run, time.Now())
			}
			var file bytes.Buffer
			path := filepath.Join(b.TempDir(), "history.json")
			if err := errors.Join(h.encode(&file), os.WriteFile(path, file.Bytes(), 0o644)); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				h, _ := Load(path)
				for i := range run.Tests {
					h.Estimate(keyOf(&run.Tests[i]))
				}
				if _, err := Update(b.Context(), path, run); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
