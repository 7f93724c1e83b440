package command

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/proc"
)

// ByHand is the command and its own variables, as a person would start it under wrap.
func (s Spec) ByHand(wrap []string) (argv, env []string) {
	if strings.Contains(strings.Join(slices.Concat(s.Argv, s.LeaderArgs, s.Mpirun, s.Env), " ")+s.Shell, ArtifactsVariable) {
		s = s.withArtifacts(os.TempDir())
	}
	if s.Shell != "" {
		s.Argv = proc.Shell(s.Shell)
	}
	if s.Ranks > 0 {
		argv = []string{"ctestrun", "exec", "--ranks", strconv.Itoa(s.Ranks)}
		add := func(flag string, values ...string) {
			for _, value := range values {
				argv = append(argv, flag+"="+value)
			}
		}
		if !s.usesMPI() {
			add("--launcher", s.Launcher)
		}
		if len(s.Mpirun) > 0 {
			add("--mpirun", s.Mpirun[0])
			add("--mpirun-arg", s.Mpirun[1:]...)
		}
		add("--leader-arg", s.LeaderArgs...)
		argv = append(argv, "--")
	}
	return slices.Concat(argv, wrap, s.Argv), s.Env
}
