package runner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/ctest"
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
	return ctest.GPUResourceSpec(n.GPUs, s.plan.Resources, max(1, s.plan.TestsPerGPU))
}

func (h *host) gpuEnv(seats []int) (env []string) {
	ids := make([]string, len(seats))
	for i, seat := range seats {
		ids[i] = h.GPUs[seat%len(h.GPUs)]
	}
	for _, name := range h.GPUVariables {
		env = append(env, name+"="+strings.Join(ids, ","))
	}
	return env
}

// seat gives each test of a scheduling job the least loaded seats, and a lock on each.
func (p *pass) seat(h *host, tests []int, work *node.Work) {
	load := make([]time.Duration, p.seats(h.Node))
	if len(load) == 0 {
		return
	}
	lock := func(test *ctest.Test, seat int) {
		test.Add(ctest.Element("RESOURCE_LOCK", "ctestrun-gpu-"+strconv.Itoa(seat)))
	}
	for position := range work.Leases {
		lock(&work.Job.Tests[position], position-len(tests))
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
			lock(test, seat)
		}
		for _, variable := range h.gpuEnv(seats) {
			// As in a slice, a test that chooses its own devices keeps them.
			name, _, _ := strings.Cut(variable, "=")
			if !slices.ContainsFunc(test.Properties, func(own ctest.Property) bool { return strings.HasPrefix(own.Value, name+"=") }) {
				test.Add(ctest.Element("ENVIRONMENT", variable))
			}
		}
	}
}
