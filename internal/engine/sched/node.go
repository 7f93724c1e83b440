package sched

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
)

// These two are shared out as resources too, under names that no spec can have.
const (
	seats = "GPU seats"
	cpus  = "pinned CPUs"
)

// node is what is in use on a machine.
type node struct {
	Node
	slots, busy int // a lost node has no slots
	memory      memory
	locks       map[string]*Job
	quotas      map[plan.Quota]int // how many jobs hold each
	used        ctest.Resources
	// These name the split entries that have last taken the node, and each lock.
	serialEntry string
	entryLocks  map[string]string
	// all holds the resource spec, the seats and the CPUs. gpuTypes are those of the spec that stand for the GPUs.
	all      ctest.Resources
	gpuTypes []string
	perGPU   int
	// spare is how many processors may still start under the limit on the load.
	loadLimit, load, spare int
}

func newNode(offer Node, p *plan.Plan, loadLimit int) *node {
	n := &node{
		Node: offer, slots: offer.Slots, locks: map[string]*Job{}, used: ctest.Resources{}, all: ctest.Resources{seats: {}, cpus: {}},
		entryLocks: map[string]string{},
		quotas:     map[plan.Quota]int{}, perGPU: max(1, p.TestsPerGPU), loadLimit: loadLimit, load: -1, memory: newMemory(offer),
	}
	for _, id := range n.GPUs {
		n.all[seats][id] = n.perGPU
	}
	for cpu := range n.CPUs {
		n.all[cpus][strconv.Itoa(cpu)] = 1
	}
	largest, generated, seatless := map[string]int{}, false, false
	for i := 0; i < len(p.Tests) && len(n.GPUs) > 0; i++ {
		generated, seatless = generated || p.Tests[i].SpecFile != "", seatless || p.Rules[i].NoGPU
		for _, demand := range p.Tests[i].Demands {
			largest[demand.Type] = max(largest[demand.Type], demand.Slots, 1)
		}
	}
	switch {
	case n.Resources != nil:
		n.offer(n.Resources, false)
	case len(largest) > 0 && !generated:
		n.offer(n.gpuSpec(largest), true)
	case len(n.GPUs) > 0 && !generated && !seatless:
		n.slots = min(n.slots, len(n.GPUs)*n.perGPU)
	}
	return n
}

// gpuSpec offers the GPUs under each type whose name has "gpu" in it, or under the only type in use.
// A GPU has room for so many of the largest demands as tests may share it.
func (n *node) gpuSpec(largest map[string]int) ctest.Resources {
	spec := ctest.Resources{}
	for kind, slots := range largest {
		for _, id := range n.GPUs {
			if len(largest) == 1 || strings.Contains(kind, "gpu") {
				add(spec, kind, id, slots*n.perGPU)
			}
		}
	}
	return spec
}

func (n *node) offer(spec ctest.Resources, allAreGPUs bool) {
	n.Resources, n.gpuTypes = spec, nil
	for kind, slots := range spec {
		n.all[kind] = slots
		if allAreGPUs || strings.Contains(kind, "gpu") {
			n.gpuTypes = append(n.gpuTypes, kind)
		}
	}
}

func (n *node) setLoad(load int) {
	if load != n.load {
		n.load, n.spare = load, n.loadLimit-load
	}
}

// width is how many slots a test takes.
func (n *node) width(k kind) int {
	if k.serial {
		return n.slots
	}
	return min(k.processors, n.slots)
}

func (n *node) hasRoom(k kind) bool {
	return n.slots > 0 && n.busy+n.width(k) <= n.slots && (n.loadLimit == 0 || min(k.processors, n.slots) <= n.spare)
}

func (n *node) isSpent(q plan.Quota) bool { return n.quotas[q] >= q.AtOnce }

// allot finds a job the resources, GPUs and CPUs for a test, if those are free now.
func (n *node) allot(test *ctest.Test, k kind) (job *Job, free bool) {
	job = &Job{slots: n.width(k), held: ctest.Resources{}, locks: map[string]int{}, memory: k.memory, overtook: n.memory.waiting}
	gpus := min(k.gpus, len(n.GPUs))
	if n.Resources != nil {
		// What can never be had is left to ctest, which says so and fails the test.
		if !pack(test.Demands, n.all, ctest.Resources{}, ctest.Resources{}) {
			job.Resources = n.Resources
			return job, true
		}
		if !pack(test.Demands, n.all, n.used, job.held) {
			return nil, false
		}
		job.Resources = ctest.Resources{}
		addAll(job.Resources, job.held, 1)
		if slices.ContainsFunc(n.gpuTypes, func(kind string) bool { return job.held[kind] != nil }) {
			gpus = 0
		}
	}
	if job.GPUs = n.seat(job.held, gpus); len(job.GPUs) < gpus {
		return nil, false
	}
	for cpu := 0; k.pinned && cpu < n.CPUs && len(job.CPUs) < k.processors; cpu++ {
		if id := strconv.Itoa(cpu); n.used[cpus][id] == 0 {
			job.CPUs = append(job.CPUs, cpu)
			add(job.held, cpus, id, 1)
		}
	}
	return job, !k.pinned || len(job.CPUs) == min(k.processors, n.CPUs)
}

// seat takes a seat on each of the least used GPUs, and with it a like share of what the resource spec says of that GPU.
func (n *node) seat(held ctest.Resources, wanted int) (gpus []int) {
	kinds := append([]string{seats}, n.gpuTypes...)
	share := func(kind, id string) int { return (n.all[kind][id] + n.perGPU - 1) / n.perGPU }
	for gpu, id := range n.GPUs {
		if !slices.ContainsFunc(kinds, func(kind string) bool { return n.used[kind][id]+share(kind, id) > n.all[kind][id] }) {
			gpus = append(gpus, gpu)
		}
	}
	slices.SortStableFunc(gpus, func(a, b int) int { return n.used[seats][n.GPUs[a]] - n.used[seats][n.GPUs[b]] })
	gpus = gpus[:min(len(gpus), wanted)]
	slices.Sort(gpus)
	for _, gpu := range gpus {
		for _, kind := range kinds {
			add(held, kind, n.GPUs[gpu], share(kind, n.GPUs[gpu]))
		}
	}
	return gpus
}

// pack adds to held a resource for each demand, if they all fit beside what is used.
func pack(demands []ctest.Demand, all, used, held ctest.Resources) bool {
	byType := map[string][]int{}
	for _, demand := range demands {
		byType[demand.Type] = append(byType[demand.Type], demand.Slots)
	}
	for kind, amounts := range byType {
		slices.Sort(amounts)
		ids := slices.Sorted(maps.Keys(all[kind]))
		free := func(id string) int { return all[kind][id] - used[kind][id] - held[kind][id] }
		// As in ctest, the largest demand goes to the emptiest resource, and a dead end is undone.
		var place func(left int) bool
		place = func(left int) bool {
			if left == 0 {
				return true
			}
			slots := amounts[left-1]
			emptiest := slices.SortedStableFunc(slices.Values(ids), func(a, b string) int { return cmp.Compare(free(b), free(a)) })
			for _, id := range slices.CompactFunc(emptiest, func(a, b string) bool { return free(a) == free(b) }) {
				if free(id) < slots {
					break
				}
				if add(held, kind, id, slots); place(left - 1) {
					return true
				}
				add(held, kind, id, -slots)
			}
			return false
		}
		room := 0
		for _, id := range ids {
			room += free(id)
		}
		for _, slots := range amounts {
			room -= slots
		}
		if room < 0 || !place(len(amounts)) {
			return false
		}
	}
	return true
}

func add(to ctest.Resources, kind, id string, slots int) {
	if to[kind] == nil {
		to[kind] = map[string]int{}
	}
	to[kind][id] += slots
}

func addAll(to, from ctest.Resources, sign int) {
	for kind, ids := range from {
		for id, slots := range ids {
			add(to, kind, id, sign*slots)
		}
	}
}

func (n *node) occupy(job *Job, k kind) {
	n.busy += job.slots
	n.memory.count(job, 1)
	n.spare -= min(k.processors, n.slots)
	addAll(n.used, job.held, 1)
	for _, q := range job.quotas {
		n.quotas[q]++
	}
}

func (n *node) release(job *Job) {
	n.busy -= job.slots
	n.memory.count(job, -1)
	if n.load >= 0 {
		n.spare = n.loadLimit - n.load
	}
	addAll(n.used, job.held, -1)
	for _, q := range job.quotas {
		n.quotas[q]--
	}
	for lock, users := range job.locks {
		if users > 0 {
			delete(n.locks, lock)
		}
	}
}
