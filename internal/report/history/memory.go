package history

import (
	"slices"

	"ctestrun/internal/result"
)

const (
	// keptPeaks is after how many runs a test that has shrunk is believed.
	keptPeaks = 3
	// A peak below notable is left to the margin of the machine, and one above maxMebibytes is no measurement.
	notable      mebibytes = 16
	maxMebibytes mebibytes = 1 << 30
	// fastestGrowth, in a second, bounds what a test can have used that ended before it was measured.
	fastestGrowth = 10 * result.GiB
)

// mebibytes keeps the file short.
type mebibytes int64

func toMebibytes(size result.Bytes) mebibytes {
	return mebibytes((min(max(size, 0), maxMebibytes.bytes()) + result.MiB - 1) / result.MiB)
}

func (m mebibytes) bytes() result.Bytes { return result.Bytes(m) * result.MiB }

// Memory is the most that the test has lately needed, or 0 if that is little or unknown.
func (h *History) Memory(key Key) result.Bytes {
	if e := h.find(key.stored()); e != nil {
		return e.peak().bytes()
	}
	return 0
}

func (e *entry) peak() mebibytes {
	if len(e.Peaks) == 0 {
		return 0
	}
	return slices.Max(e.Peaks)
}

// learnPeak notes the most that a run shows the test to need. Only a pass can show that it needs less than before.
func (e *entry) learnPeak(test *result.Test) {
	var most mebibytes
	passed := false
	for _, a := range test.Attempts {
		reached := toMebibytes(a.Memory)
		switch {
		case a.Kind == result.KindOutOfMemory:
			reached = min(reached+reached/2, maxMebibytes) // it wanted more
		case a.Status != result.Passed || a.Cached:
		case reached > 0:
			passed = true
		case a.Duration < unmeasured:
			passed, reached = true, min(e.peak(), toMebibytes(result.Bytes(a.Duration.Seconds()*float64(fastestGrowth))))
		}
		most = max(most, reached)
	}
	if passed || most > e.peak() {
		e.Peaks = append(lastOf(e.Peaks, keptPeaks-1), most)
	}
	if e.peak() < notable {
		e.Peaks = nil
	}
}
