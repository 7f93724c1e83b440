package plan

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Positions is the value of -I: a range with a stride, and single positions, all counted from 1.
type Positions struct {
	start, end int
	stride     float64
	singles    []int
}

// blank is how ctest marks a field of -I that was left empty.
const blank = -1

// ParsePositions reads START,END,STRIDE,N,N..., in which any field may be empty
// or missing. Empty text gives nil, which selects every test.
func ParsePositions(text string) (*Positions, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	values := []float64{1, blank, 1}
	for i, field := range strings.Split(text, ",") {
		value := float64(blank)
		field = strings.TrimSpace(field)
		if field != "" {
			var err error
			value, err = strconv.ParseFloat(field, 64)
			if err != nil || math.IsNaN(value) || math.Abs(value) > math.MaxInt32 {
				return nil, fmt.Errorf("%.40q is not a test number: expected START,END,STRIDE,NUMBER,... or a file that holds such a line", field)
			}
		}
		switch {
		case i >= 3:
			values = append(values, value)
		case value != blank:
			values[i] = value
		}
	}
	p := &Positions{start: int(values[0]), end: int(values[1]), stride: values[2]}
	for _, single := range values[3:] {
		p.singles = append(p.singles, int(single))
	}
	return p, nil
}

// among says which of count tests are named. As in ctest, a value that yields
// no number at all, such as 0,0,0, names every test.
func (p *Positions) among(count int) []bool {
	if p == nil {
		return slices.Repeat([]bool{true}, count)
	}
	end := p.end
	if end == blank {
		end = count
	}
	hasRange := p.stride > 0 && p.start <= end
	named := slices.Repeat([]bool{!hasRange && len(p.singles) == 0}, count)
	for _, single := range p.singles {
		if 1 <= single && single <= count {
			named[single-1] = true
		}
	}
	if hasRange {
		// A stride below 1 reaches every position too, only more slowly.
		stride, start := max(p.stride, 1), float64(p.start)
		for step := max(0, math.Floor(-start/stride)); ; step++ {
			// The conversion keeps the product from being fused with the sum, which rounds differently.
			at := float64(step*stride) + start
			if at > float64(end) || int(at) > count {
				break
			}
			if at >= 1 {
				named[int(at)-1] = true
			}
		}
	}
	return named
}
