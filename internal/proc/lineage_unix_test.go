//go:build unix

package proc

import (
	"slices"
	"testing"
)

func TestLineageFollowsProcessesThroughSnapshots(t *testing.T) {
	process := func(pid, born, parent, group int) member {
		return member{identity: identity{pid, int64(born)}, parent: parent, group: group}
	}
	var l lineage
	l.expect(identity{10, 1})
	stranger := process(5, 0, 1, 5)
	for _, c := range []struct {
		when     string
		snapshot []member
		want     []int
	}{
		{"a child has its own session", []member{stranger, process(10, 1, 2, 10), process(11, 2, 10, 11)}, []int{10, 11}},
		{"both have left orphans unseen", []member{stranger, process(12, 3, 1, 10), process(13, 3, 1, 11)}, []int{12, 13}},
		{"a pid and a group are reused", []member{process(12, 9, 1, 5), process(10, 9, 1, 10), process(14, 9, 10, 10), process(13, 3, 1, 11)}, []int{13}},
		{"all have gone", []member{stranger}, nil},
		{"an ended group's number is back", []member{process(15, 9, 1, 11)}, nil},
	} {
		var got []int
		for _, m := range l.update(c.snapshot) {
			got = append(got, m.pid)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("when %s: got %v, want %v", c.when, got, c.want)
		}
	}
}
