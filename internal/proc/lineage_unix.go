//go:build unix

package proc

// lineage recognises our processes in snapshots of the whole system, where
// orphans go to init. A process is ours if it was seen to be before, if its
// parent is, or if it is in a group that has held one of ours ever since.
type lineage struct {
	known  map[identity]bool
	groups map[int]bool
}

// expect adds a process that has just been started as the leader of a group.
func (l *lineage) expect(id identity) {
	if l.known == nil {
		l.known, l.groups = map[identity]bool{}, map[int]bool{}
	}
	l.known[id], l.groups[id.pid] = true, true
}

// update returns our live processes in the snapshot and forgets all others.
func (l *lineage) update(snapshot []member) []member {
	// A stranger that leads a group of ours got the number after that group had ended.
	for _, m := range snapshot {
		if !l.known[m.identity] {
			delete(l.groups, m.pid)
		}
	}
	var roots, alive []member
	for _, m := range snapshot {
		if l.known[m.identity] || l.groups[m.group] {
			roots = append(roots, m)
		}
	}
	clear(l.known)
	clear(l.groups)
	for _, m := range censusOf(snapshot).trees(roots) {
		l.known[m.identity], l.groups[m.group] = true, true
		if !m.dead {
			alive = append(alive, m)
		}
	}
	return alive
}
