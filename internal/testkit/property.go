package testkit

import (
	"cmp"
	"flag"
	"os"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// Check tests a property with the same cases every time. RAPID_SEED picks others, and 0 draws a new seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := fixSeed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}

// fixSeed runs once, since parallel tests read the flag.
var fixSeed = sync.OnceValue(func() error { return flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")) })
