package cli

import (
	"ctestrun/internal/node"
	"ctestrun/internal/runner"
)

// startNodes gives the runner the machines that run tests, and returns what lets them go.
func (s *session) startNodes(r *runner.Runner) (release func(), err error) {
	private, err := s.private()
	if err != nil {
		return nil, err
	}
	// The buffer lets the readers of ctest's output carry on while the runner is busy.
	reports := make(chan node.Report, 1024)
	local := &node.Local{Keeper: s.keeper, Self: s.self, Scratch: private, Reports: reports}
	r.Nodes, r.Reports = []*runner.Node{{CPUs: cores(), Send: local.Send}}, reports
	return func() {}, nil
}
