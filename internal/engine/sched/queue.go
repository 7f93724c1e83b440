package sched

import "container/heap"

// queue holds the tests that are ready, by rank. Tests of a kind are alike in what they need,
// so if the first of them has to wait, a search steps over them all at once.
type queue struct {
	tests []int // by rank
	ranks []int // by test
	size  int
	// offers counts the tests that searches have looked at.
	offers int

	kinds  map[kind]*ranks
	kindOf []*ranks // by rank
	// heads holds the first of each kind, and some that no longer are. listed marks its members.
	heads  ranks
	listed []bool
}

type choice int

const (
	take choice = iota
	stepOver
	stop
)

func newQueue(order []int, tests int) queue {
	q := queue{tests: order, ranks: make([]int, tests), kinds: map[kind]*ranks{}, kindOf: make([]*ranks, len(order)), listed: make([]bool, len(order))}
	for rank, test := range order {
		q.ranks[test] = rank
	}
	return q
}

func (q *queue) add(test int, k kind) {
	if q.kinds[k] == nil {
		q.kinds[k] = &ranks{}
	}
	q.kindOf[q.ranks[test]] = q.kinds[k]
	heap.Push(q.kinds[k], q.ranks[test])
	q.listHead(q.kinds[k])
	q.size++
}

func (q *queue) listHead(alike *ranks) {
	if len(*alike) > 0 && !q.listed[(*alike)[0]] {
		q.listed[(*alike)[0]] = true
		heap.Push(&q.heads, (*alike)[0])
	}
}

// search offers the tests by rank, each with the number of its kind that are in the queue.
func (q *queue) search(choose func(test, alike int) choice) {
	var passed []int
	for verdict := take; verdict != stop && len(q.heads) > 0; {
		rank := heap.Pop(&q.heads).(int)
		alike := q.kindOf[rank]
		if len(*alike) > 0 && (*alike)[0] == rank {
			q.offers++
			if verdict = choose(q.tests[rank], len(*alike)); verdict != take {
				passed = append(passed, rank)
				continue
			}
			heap.Pop(alike)
			q.listHead(alike)
			q.size--
		}
		q.listed[rank] = false
	}
	for _, rank := range passed {
		heap.Push(&q.heads, rank)
	}
}

// ranks is a heap with the lowest first.
type ranks []int

func (r ranks) Len() int           { return len(r) }
func (r ranks) Less(i, j int) bool { return r[i] < r[j] }
func (r ranks) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *ranks) Push(rank any)     { *r = append(*r, rank.(int)) }

func (r *ranks) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}
