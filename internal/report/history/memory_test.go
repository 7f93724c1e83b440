package history

import (
	"testing"
	"time"

	"ctestrun/internal/result"
)

func TestPeaks(t *testing.T) {
	holding := func(size result.Bytes, a result.Attempt) result.Attempt {
		a.Memory = size * result.MiB
		return a
	}
	passes := func(size result.Bytes) *result.Run { return alone(holding(size, pass(time.Second))) }
	failure := attempt(result.Failed, time.Second)
	kill := failure
	kill.Kind = result.KindOutOfMemory
	fails, quick, brief := alone(holding(20, failure)), alone(pass(time.Millisecond)), alone(pass(150*time.Millisecond))
	foreign, cached := alone(pass(time.Minute)), alone(result.Attempt{Status: result.Passed, Cached: true})
	for name, c := range map[string]struct {
		runs []*result.Run
		want result.Bytes
	}{
		"small":                   {[]*result.Run{passes(3)}, 0},
		"grown":                   {[]*result.Run{passes(100), passes(500)}, 500},
		"it varies":               {[]*result.Run{passes(500), passes(100), passes(100)}, 500},
		"shrunk":                  {[]*result.Run{passes(500), passes(100), passes(100), passes(100)}, 100},
		"shrunk to nothing":       {[]*result.Run{passes(500), quick, quick, quick}, 0},
		"too brief to measure":    {[]*result.Run{passes(500), brief, brief, brief}, 500},
		"it failed early":         {[]*result.Run{passes(500), fails, fails, fails}, 500},
		"it failed late":          {[]*result.Run{passes(100), alone(holding(500, failure))}, 500},
		"killed":                  {[]*result.Run{alone(holding(200, kill))}, 300},
		"killed early":            {[]*result.Run{passes(500), alone(holding(200, kill))}, 500},
		"killed, and then passed": {[]*result.Run{runOf(test("a", holding(200, kill), holding(900, pass(time.Second))))}, 900},
		"another tool's reports":  {[]*result.Run{passes(500), foreign, foreign, foreign}, 500},
		"cached":                  {[]*result.Run{passes(500), cached, cached, cached}, 500},
		"absurd":                  {[]*result.Run{passes(-5), alone(holding(1<<42, kill))}, 1 << 30},
	} {
		if got := learned(c.runs...).Memory(Key{Name: "a"}); got != c.want*result.MiB {
			t.Errorf("%s: got %s, want %d MiB", name, got, c.want)
		}
	}
}
