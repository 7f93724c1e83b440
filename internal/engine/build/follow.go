package build

import "cmp"

// memo is a need that outlasts its model. It holds for one generation of the tree.
type memo struct {
	index, unknown string
	why            map[key]string
}

// Follow has the build begin with what an earlier run of the same selection needed, so that it does not wait for the tests to be read.
func (t *Tree) Follow(earlier *Tree) { t.expected = cmp.Or(earlier.needed, earlier.expected) }

func (t *Tree) remember(n *need) {
	if t.needed == nil || t.needed.index != t.model.index {
		t.needed = &memo{index: t.model.index, why: map[key]string{}}
	}
	t.needed.unknown = cmp.Or(t.needed.unknown, n.unknown)
	for target, why := range n.why {
		t.needed.why[target.key] = why
	}
}

func (t *Tree) addExpected(n *need) {
	if t.expected == nil || t.expected.index != t.model.index {
		return
	}
	n.everything(t.expected.unknown)
	for key, why := range t.expected.why {
		if target := t.model.byKey[key]; target != nil {
			n.add(why, target)
		}
	}
}
