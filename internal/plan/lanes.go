package plan

// Lanes takes, from tests that cannot go in slices, the cases that only a lock,
// RUN_SERIAL or PROCESSORS keeps out of a batch. Those of a lane have all three in common.
func (p *Plan) Lanes(tests []int, slots int) (lanes [][]int, rest []int) {
	key := func(test int) string {
		if p.Paced || p.Tests[test].Awaited {
			return ""
		}
		return p.Batches[test]
	}
	cases := map[string][]int{}
	for _, test := range tests {
		if key(test) != "" {
			cases[key(test)] = append(cases[key(test)], test)
		}
	}
	for _, test := range tests {
		switch alike, t := cases[key(test)], &p.Tests[test]; {
		case len(alike) < 2:
			rest = append(rest, test)
		case test != alike[0]:
		case t.Serial || len(t.Locks) > 0:
			lanes = append(lanes, alike)
		default:
			for _, hand := range deal(alike, max(1, slots/max(1, t.Processors)), false) {
				lanes = append(lanes, hand.Tests)
			}
		}
	}
	return lanes, rest
}
