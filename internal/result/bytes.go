package result

import "fmt"

// Bytes is an amount of memory.
type Bytes int64

// The units in which people are told one.
const (
	MiB Bytes = 1 << 20
	GiB Bytes = 1 << 30
)

func (b Bytes) String() string {
	if b >= GiB {
		return fmt.Sprintf("%.1f GiB", float64(b)/float64(GiB))
	}
	return fmt.Sprintf("%d MiB", (b+MiB/2)/MiB)
}
