package plan

import "slices"

const (
	// sliceSize weighs the start of a ctest against its cost per test, which grows with the directory.
	sliceSize = 300
	// batchSize bounds what has to run again if a batch ends badly.
	batchSize = 1000
)

// Slice is the tests that one serial ctest gets.
type Slice struct {
	Tests []int
	Batch bool // they are cases of one process
}

// Queue hands out slices.
type Queue struct{ slices []Slice }

// Queue cuts tests into slices for so many slots. Neighbours go to different
// slices, so that tests start in about the given order.
func (p *Plan) Queue(tests []int, slots int) *Queue {
	var single []int
	var keys []string
	cases, batched := map[string][]int{}, 0
	for _, test := range tests {
		key := p.Batches[test]
		if key == "" {
			single = append(single, test)
			continue
		}
		if cases[key] == nil {
			keys = append(keys, key)
		}
		cases[key] = append(cases[key], test)
		batched++
	}
	q := &Queue{}
	for _, key := range keys {
		// Starting the program is the cost to avoid, so it gets only its share of the slots.
		share := ceilDiv(len(cases[key])*slots, batched)
		q.slices = append(q.slices, deal(cases[key], share*ceilDiv(len(cases[key]), share*batchSize), true)...)
	}
	if len(single) > 0 {
		rounds := ceilDiv(len(single), slots*sliceSize)
		for round := range slices.Chunk(single, ceilDiv(len(single), rounds)) {
			q.slices = append(q.slices, deal(round, slots, false)...)
		}
	}
	return q
}

// deal shares tests out like cards.
func deal(tests []int, hands int, batch bool) []Slice {
	dealt := make([]Slice, min(hands, len(tests)))
	for i, test := range tests {
		hand := &dealt[i%len(dealt)]
		hand.Tests = append(hand.Tests, test)
		hand.Batch = batch && len(hand.Tests) > 1
	}
	return dealt
}

// Empty reports whether no slice is waiting.
func (q *Queue) Empty() bool { return len(q.slices) == 0 }

// Next takes the first slice of a queue that is not empty.
func (q *Queue) Next() Slice {
	next := q.slices[0]
	q.slices = q.slices[1:]
	return next
}

// Return puts tests back at the front, cut for so many slots.
func (q *Queue) Return(returned Slice, slots int) {
	q.slices = append(deal(returned.Tests, slots, returned.Batch), q.slices...)
}
