package console

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mattn/go-runewidth"

	"ctestrun/internal/result"
)

// busyProgress is a run that has finished three tests and is running ten.
func busyProgress(t *testing.T) (state *progress, now time.Time) {
	printed(t, Options{}, func(p *player) {
		p.begin(append([]string{strings.Repeat("日本語のテスト", 9), "👩‍🔬 lab"}, numbered(11)...)...)
		for i := range 10 {
			p.start(i)
			time.Sleep(7 * time.Second)
		}
		p.finish(10, result.Attempt{Status: result.Passed})
		p.finish(11, result.Attempt{Status: result.Failed})
		p.finish(11, result.Attempt{Status: result.Skipped})
		p.finish(12, result.Attempt{Status: result.Failed})
		p.finish(12, result.Attempt{Status: result.Passed})
		state, now = &p.progress, time.Now()
	})
	return state, now
}

func TestGoldenFrames(t *testing.T) {
	state, now := busyProgress(t)
	var got strings.Builder
	for _, size := range [][2]int{{100, 40}, {64, 10}, {56, 8}, {42, 6}, {20, 3}} {
		fmt.Fprintf(&got, "%v\n%s\n", size, strings.Join(state.frame(style{}, now, size[0], size[1]), "\n"))
	}
	golden(t, "frames", got.String())
}

func TestFrameFitsEveryTerminal(t *testing.T) {
	state, now := busyProgress(t)
	for columns := 1; columns < 150; columns++ {
		for rows := 1; rows < 24; rows++ {
			frame := state.frame(style{color: true}, now, columns, rows)
			if len(frame) > rows {
				t.Fatalf("%d rows on a terminal of %d", len(frame), rows)
			}
			for _, row := range frame {
				if runewidth.StringWidth(withoutColor(row)) >= columns {
					t.Fatalf("%q on a terminal of %d columns", row, columns)
				}
			}
		}
	}
}

func TestGoldenTerminal(t *testing.T) {
	var out bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		p := &player{Console: start(&out, func() (int, int) { return 80, 24 }, Options{OutputOnFailure: true, Getenv: environment()})}
		p.begin("a", "b")
		p.start(0)
		time.Sleep(550 * time.Millisecond)
		p.finish(0, result.Attempt{Status: result.Failed, Output: "\x1b[31mkept\x1b[2J\n"})
		time.Sleep(100 * time.Millisecond)
		p.Close(t.Context())
	})
	golden(t, "terminal", out.String()+"\n")
}

func TestTimeLeftIsTheSuites(t *testing.T) {
	got := printed(t, Options{}, func(p *player) {
		p.begin()
		p.send(result.Event{Kind: result.Planned, Deadline: time.Now().Add(3 * time.Minute)})
		time.Sleep(heartbeatInterval + time.Second)
	})
	if !strings.Contains(got, "2m0s left") {
		t.Error(got)
	}
}
