package config

import (
	"fmt"

	"ctestrun/internal/result/fault"
)

// prepareToWatch turns on what --watch stands for, and refuses what it cannot go with.
func (s *Settings) prepareToWatch(given layer) error {
	s.Build, s.Cache = true, s.Cache || len(given["cache"]) == 0
	const once = "that runs no test, so leave out one of the two"
	for _, other := range []struct {
		set        bool
		flag, hint string
	}{
		{s.Slurm, "--slurm", "it would ask for nodes after each edit; --slurm=false runs the tests here"},
		{s.Shard.Count > 0, "--shard", "an edit may break a test of any shard; -R and -L choose fewer tests"},
		{s.DryRun, "--dry-run", once},
		{s.ShowOnly != "", "-N", once},
		{s.PrintLabels, "--print-labels", once},
		{s.ListPresets, "--list-presets", once},
	} {
		if other.set {
			return fault.Usage(fmt.Errorf("--watch does not go with %s", other.flag), other.hint)
		}
	}
	return nil
}
