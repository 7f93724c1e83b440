package fingerprint

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func take(t *testing.T, c *Cache, path string) Print {
	t.Helper()
	p, err := c.Take(t.Context(), path)
	must(t, err)
	return p
}

// writeLarge always gives the file the same size and time.
func writeLarge(t *testing.T, path, letter string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(strings.Repeat(letter, maxReread+1)), 0o666))
	must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
}

func TestALargeFileIsReadOnlyAfterAChange(t *testing.T) {
	saved, weights := filepath.Join(t.TempDir(), "cache"), filepath.Join(t.TempDir(), "weights")
	writeLarge(t, weights, "a")
	c := Open(saved)
	first := take(t, c, weights)
	for !c.learned {
		time.Sleep(10 * time.Millisecond)
		take(t, c, weights)
	}
	must(t, c.Save())

	// Once its context has ended, no file can be read.
	ended, end := context.WithCancel(t.Context())
	end()
	c = Open(saved)
	if again, err := c.Take(ended, weights); err != nil || again != first {
		t.Errorf("got %v and %v, want %v without reading", again, err, first)
	}
	writeLarge(t, weights, "b")
	if _, err := c.Take(ended, weights); !errors.Is(err, context.Canceled) {
		t.Errorf("the changed file was not read: %v", err)
	}
	if take(t, c, weights).Sum == first.Sum {
		t.Error("other content has the same sum")
	}
	writeLarge(t, weights, "a")
	if back := take(t, c, weights); back.Sum != first.Sum || back.Version == first.Version {
		t.Errorf("written back it is %v, want the sum of %v and another version", back, first)
	}
}

func TestATimeIsNotTrustedWithinItsTick(t *testing.T) {
	whole, fine := time.Unix(1e9, 0), time.Unix(1e9, 1)
	for _, c := range []struct {
		changed time.Time
		age     time.Duration
		want    bool
	}{
		{fine, -time.Hour, false}, {fine, 16 * time.Millisecond, false}, {fine, time.Second, true},
		{whole, 2 * time.Second, false}, {whole, 3 * time.Second, true},
	} {
		if got := OldEnough(c.changed, c.changed.Add(c.age)); got != c.want {
			t.Errorf("%v after %v: OldEnough is %v", c.age, c.changed, got)
		}
	}
}

func TestADamagedCacheIsEmpty(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "cache")
	for _, text := range []string{"", "null", `{"a": {"version": "1"}, "b": 2}`} {
		must(t, os.WriteFile(saved, []byte(text), 0o666))
		if c := Open(saved); c.digests == nil || len(c.digests) > 0 {
			t.Errorf("%q gives %v", text, c.digests)
		}
	}
}
