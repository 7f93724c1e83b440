package junit

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

const (
	// maxReportSize is GitLab's limit for one file.
	maxReportSize = 30_000_000
	// maxOutputSize bounds one text, well below the 10 MB that libxml2 accepts.
	maxOutputSize = 2 << 20
	// failureBodySize is as much as is worth showing under a failure's heading.
	failureBodySize = 16 << 10
	// minMessageSize is kept of a message however little room there is.
	minMessageSize = 200

	trimMark = "[...]\n"
)

// allowance is how many bytes of text an attempt may put in the report.
type allowance struct{ ok, failed int }

func (k allowance) size(a *result.Attempt) int {
	if a.Status.OK() {
		return k.ok
	}
	return k.failed
}

// colourCodes would show as litter, since XML cannot hold their first character.
var colourCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*[mK]") })

func (k allowance) output(a *result.Attempt) string {
	output := ending(a.Output, k.size(a))
	if strings.Contains(output, "\x1b") {
		return colourCodes().ReplaceAllLiteralString(output, "")
	}
	return output
}

func (k allowance) message(a *result.Attempt) string {
	if size := max(k.size(a), minMessageSize); len(a.Message) > size {
		return phrase.Clip(a.Message, size-len("..."))
	}
	return a.Message
}

func (k allowance) stacks(a *result.Attempt) string { return phrase.Head(a.Stacks, k.size(a)) }

// body is what stands under the heading of a failure.
func (k allowance) body(a *result.Attempt, output string) string {
	return joinLines(ending(output, failureBodySize), k.stacks(a))
}

// ending is text, or a mark and as much of its end as makes up size bytes.
func ending(text string, size int) string {
	if len(text) <= size {
		return text
	}
	if size <= len(trimMark) {
		return ""
	}
	return trimMark + phrase.Tail(text, size-len(trimMark))
}

// writeWithin trims the longest outputs until the report is no larger than limit.
// Escapes can multiply a text's size, so each try is measured, not estimated.
func (r *report) writeWithin(w io.Writer, limit int) error {
	texts := textSizesOf(r.run)
	bare := sync.OnceValue(func() int { return r.draft(allowance{}, 0).size })
	room := texts.okTotal + texts.failedTotal
	// fit shrinks room, which came to used bytes, to a little less than should fit.
	fit := func(used int) { room = int(0.9 * float64(room) * float64(limit-bare()) / float64(used)) }
	if room > limit {
		fit(room)
	}
	for room > 0 {
		try := r.draft(texts.share(room), limit)
		if try.size <= limit {
			_, err := io.Copy(w, io.MultiReader(try.chunks...))
			return err
		}
		fit(max(try.size-bare(), 1))
	}
	if len(texts.ok)+len(texts.failed) > 0 && bare() > limit {
		// The cases alone are too many, so there is nothing to gain by leaving out all output.
		room = limit
	}
	return r.write(w, texts.share(room))
}

// draft is a report written on trial. Its bytes are kept only while they fit the limit.
type draft struct {
	size, limit int
	chunks      []io.Reader
}

func (r *report) draft(keep allowance, limit int) *draft {
	d := &draft{limit: limit}
	_ = r.write(d, keep) // only the writer can fail
	return d
}

func (d *draft) Write(p []byte) (int, error) {
	d.size += len(p)
	if d.size <= d.limit {
		d.chunks = append(d.chunks, strings.NewReader(string(p)))
	} else {
		d.chunks = nil
	}
	return len(p), nil
}

// textSizes holds the size of each attempt's text, in ascending order.
type textSizes struct {
	ok, failed           []int
	okTotal, failedTotal int
}

func textSizesOf(run *result.Run) textSizes {
	var t textSizes
	for i := range run.Tests {
		for _, a := range run.Tests[i].Attempts {
			switch size := min(max(len(a.Output), len(a.Message), len(a.Stacks)), maxOutputSize); {
			case size == 0:
			case a.Status.OK():
				t.ok = append(t.ok, size)
				t.okTotal += size
			default:
				t.failed = append(t.failed, size)
				t.failedTotal += size
			}
		}
	}
	slices.Sort(t.ok)
	slices.Sort(t.failed)
	return t
}

// share hands out room, to failures first.
func (t textSizes) share(room int) allowance {
	return allowance{failed: fairShare(t.failed, room), ok: fairShare(t.ok, max(room-t.failedTotal, 0))}
}

// fairShare is the highest cap under which ascending sizes add up to no more than room.
func fairShare(sizes []int, room int) int {
	for i, size := range sizes {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return maxOutputSize
}
