package runner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/gpu"
	"ctestrun/internal/node"
)

// seats is how many tests a node's GPUs hold at once, or 0 if GPUs are not
// ours to share out. Seat n is on GPU n modulo their number, and slot n sits on seat n.
func (s *suite) seats(n *Node) int {
	if len(s.plan.Resources) > 0 {
		return 0
	}
	return len(n.GPUs) * max(1, s.plan.TestsPerGPU)
}

// resourceSpec describes a node's GPUs to a project that shares them out itself, through RESOURCE_GROUPS.
func (s *suite) resourceSpec(n *Node) string {
	if len(n.GPUs) == 0 || len(s.plan.Resources) == 0 || s.plan.Job.Options.ResourceSpecFile != "" {
		return ""
	}
	ids := n.GPUs
	if !n.numbered() {
		ids = gpu.Numbers(len(ids))
	}
	return ctest.GPUResourceSpec(ids, s.plan.Resources, max(1, s.plan.TestsPerGPU))
}

// numbered says that a resource's id can be its GPU's own. ctest takes no UUID
// for an id, so otherwise it is the GPU's place among those that the test sees.
func (n *Node) numbered() bool {
	return !slices.ContainsFunc(n.GPUs, func(id string) bool { return !gpu.IsNumber(id) })
}

// gpuEnv shows a test the GPUs of its seats or, where there are no seats, all of the node's.
func (s *suite) gpuEnv(h *host, seats []int) []string {
	ids := h.GPUs
	if s.seats(h.Node) > 0 {
		ids = nil
		for _, seat := range seats {
			ids = append(ids, h.GPUs[seat%len(h.GPUs)])
		}
	}
	return h.GPUEnv(ids)
}

// seat gives each test of a scheduling job the least loaded seats, and a lock on each.
func (p *pass) seat(h *host, tests []int, work *node.Work) {
	load := make([]time.Duration, p.seats(h.Node))
	if len(load) == 0 {
		for position := range tests {
			// A narrower view would renumber the devices that the resource spec names.
			if test := &work.Job.Tests[position]; !test.ResourceGroups || !h.numbered() {
				setUnlessOwn(test, p.gpuEnv(h, nil))
			}
		}
		return
	}
	for position := range work.Leases {
		lockSeat(&work.Job.Tests[position], position-len(tests))
	}
	order := make([]int, len(tests))
	for position := range order {
		order[position] = position
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.plan.Estimates[tests[b]], p.plan.Estimates[tests[a]]) })
	for _, position := range order {
		test, wanted := &work.Job.Tests[position], 1
		if spec := work.Commands[position]; spec != nil {
			wanted = min(max(1, spec.GPUs()), len(h.GPUs))
		}
		// Neighbouring seats are on different GPUs.
		seats := []int{slices.Index(load, slices.Min(load))}
		for len(seats) < wanted {
			seats = append(seats, (seats[len(seats)-1]+1)%len(load))
		}
		for _, seat := range seats {
			load[seat] += cmp.Or(p.plan.Estimates[tests[position]], time.Second)
			lockSeat(test, seat)
		}
		setUnlessOwn(test, p.gpuEnv(h, seats))
	}
}

func lockSeat(test *ctest.Test, seat int) {
	test.Add(ctest.Element("RESOURCE_LOCK", "ctestrun-gpu-"+strconv.Itoa(seat)))
}

// setUnlessOwn lets a test that chooses its own devices keep them, as it does in a slice.
func setUnlessOwn(test *ctest.Test, env []string) {
	for _, variable := range env {
		name, _, _ := strings.Cut(variable, "=")
		if !slices.ContainsFunc(test.Properties, func(own ctest.Property) bool { return strings.HasPrefix(own.Value, name+"=") }) {
			test.Add(ctest.Element("ENVIRONMENT", variable))
		}
	}
}
