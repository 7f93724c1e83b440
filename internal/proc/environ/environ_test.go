package environ

import (
	"slices"
	"testing"
)

func TestTheLastEntryOfANameCounts(t *testing.T) {
	env := List{"A=1", "EMPTY=", "A=2=3"}
	if got := env.Get("A"); got != "2=3" {
		t.Errorf("A is %q", got)
	}
	for name, want := range map[string]bool{"EMPTY": true, "EMPT": false} {
		if _, set := env.Lookup(name); set != want {
			t.Errorf("%s is set: %t", name, set)
		}
	}
}

func TestChangesLeaveTheOriginalAlone(t *testing.T) {
	env := List{"A=1", "B=", "A=2"}
	for _, c := range []struct{ got, want List }{
		{env.With("A=3"), List{"B=", "A=3"}},
		{env.WithDefaults("B=1", "C=1"), List{"A=1", "B=", "A=2", "C=1"}},
		{env.Without(func(name string) bool { return name == "A" }), List{"B="}},
		{env, List{"A=1", "B=", "A=2"}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
