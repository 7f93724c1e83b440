package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/ctest"
)

// maxShards is far beyond any CI matrix. Planning takes memory for each shard.
const maxShards = 100_000

// ShardSpec names one of Count shards, from 1. The zero value means no sharding.
type ShardSpec struct{ Index, Count int }

// ParseShard reads K/N.
func ParseShard(text string) (ShardSpec, error) {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	switch {
	case indexErr != nil || countErr != nil:
		return ShardSpec{}, fmt.Errorf("invalid shard %q: expected K/N, such as 2/4", text)
	case count < 1 || count > maxShards:
		return ShardSpec{}, fmt.Errorf("invalid shard %q: N must be from 1 to %d", text, maxShards)
	case index < 1 || index > count:
		return ShardSpec{}, fmt.Errorf("invalid shard %q: K counts from 1 to %d", text, count)
	}
	return ShardSpec{Index: index, Count: count}, nil
}

func (s ShardSpec) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Shard returns the tests of one shard, ascending, and a digest that is the
// same for all shards of one plan. The cut depends on the tests' names, ties
// and weights, and not on their order. weight may be nil, or return 0 for a
// test whose duration is unknown.
func Shard(tests []ctest.Test, sel Selection, spec ShardSpec, weight func(*ctest.Test) time.Duration) (mine []int, digest string) {
	graph := newNeedGraph(tests, sel.Tests)
	weights := weigh(tests, graph, weight)
	shards := cut(graph.units(), weights, spec.Count)
	return graph.testsOf(shards[spec.Index-1].nodes), digestOf(graph, weights, shards)
}

// weigh returns the time that each name takes. An unknown test counts as the
// mean of the known ones, which is right on average whatever their spread.
func weigh(tests []ctest.Test, graph *needGraph, weight func(*ctest.Test) time.Duration) []time.Duration {
	weights, unknown := make([]time.Duration, len(graph.names)), make([]int, len(graph.names))
	var total, known time.Duration
	for node, members := range graph.tests {
		for _, i := range members {
			if tests[i].Disabled {
				continue
			}
			var w time.Duration
			if weight != nil {
				w = weight(&tests[i])
			}
			if w <= 0 {
				unknown[node]++
				continue
			}
			weights[node] += w
			total += w
			known++
		}
	}
	standIn := time.Second
	if known > 0 {
		standIn = total / known
	}
	for node, count := range unknown {
		weights[node] += time.Duration(count) * standIn
	}
	return weights
}

// shard is one shard as it fills.
type shard struct {
	index  int
	load   time.Duration
	nodes  []int
	shared map[int]bool // the kits' nodes that it has
	heapAt int
}

// cut deals out the units, longest first, each to the shard with the least work.
func cut(units []unit, weights []time.Duration, count int) []*shard {
	shards := make([]*shard, count)
	for i := range shards {
		shards[i] = &shard{index: i, heapAt: i, shared: map[int]bool{}}
	}
	lightest := shardHeap(slices.Clone(shards))

	var fairShare time.Duration
	for _, w := range weights {
		fairShare += w
	}
	fairShare /= time.Duration(count)

	lastUser := map[*kit]*shard{}
	for _, u := range longestFirst(units, weights) {
		target := lightest[0]
		// A fixture that takes a good part of a shard's time is not set up once
		// more while the shard that last took it has room, or would still end sooner.
		if last := lastUser[u.kit]; last != nil {
			again := target.lacks(u.kit, weights)
			hasRoom := last.load+sum(weights, u.own) <= fairShare
			if again > fairShare/20 && (hasRoom || last.load <= target.load+again) {
				target = last
			}
		}
		target.take(u, weights)
		lastUser[u.kit] = target
		lightest.sink(target)
	}
	return shards
}

func longestFirst(units []unit, weights []time.Duration) []unit {
	alone := make([]time.Duration, len(weights)) // by a unit's first node
	for _, u := range units {
		alone[u.own[0]] = sum(weights, u.own) + sum(weights, u.kit.nodes)
	}
	slices.SortFunc(units, func(a, b unit) int {
		return cmp.Or(cmp.Compare(alone[b.own[0]], alone[a.own[0]]), a.own[0]-b.own[0])
	})
	return units
}

// lacks returns the time of the kit's tests that the shard does not have yet.
func (s *shard) lacks(k *kit, weights []time.Duration) (total time.Duration) {
	for _, node := range k.nodes {
		if !s.shared[node] {
			total += weights[node]
		}
	}
	return total
}

func (s *shard) take(u unit, weights []time.Duration) {
	had := len(s.nodes)
	s.nodes = append(s.nodes, u.own...)
	for _, node := range u.kit.nodes {
		if !s.shared[node] {
			s.shared[node] = true
			s.nodes = append(s.nodes, node)
		}
	}
	s.load += sum(weights, s.nodes[had:])
}

func sum(weights []time.Duration, nodes []int) (total time.Duration) {
	for _, node := range nodes {
		total += weights[node]
	}
	return total
}

// digestOf covers what went into the plan and the whole of what came out.
func digestOf(graph *needGraph, weights []time.Duration, shards []*shard) string {
	hash := sha256.New()
	var record []byte
	for _, s := range shards {
		record = binary.AppendUvarint(record[:0], uint64(len(s.nodes)))
		for _, node := range s.nodes {
			record = binary.AppendUvarint(record, uint64(len(graph.names[node])))
			record = append(record, graph.names[node]...)
			record = binary.AppendUvarint(record, uint64(len(graph.tests[node])))
			record = binary.AppendVarint(record, int64(weights[node]))
		}
		hash.Write(record)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// shardHeap is a binary heap with the shard that has the least work on top.
type shardHeap []*shard

// sink restores the heap after s took on more work.
func (h shardHeap) sink(s *shard) {
	for {
		least := s
		for child := 2*s.heapAt + 1; child <= 2*s.heapAt+2 && child < len(h); child++ {
			if cmp.Or(cmp.Compare(h[child].load, least.load), h[child].index-least.index) < 0 {
				least = h[child]
			}
		}
		if least == s {
			return
		}
		s.heapAt, least.heapAt = least.heapAt, s.heapAt
		h[s.heapAt], h[least.heapAt] = s, least
	}
}
