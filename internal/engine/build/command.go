package build

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result/phrase"
)

// describe says in a line what is built and why.
func (t *Tree) describe(n *need, targets []*target) string {
	var parts, reasons []string
	if n.unknown != "" {
		parts = append(parts, "everything ("+n.unknown+")")
	}
	names := map[string][]string{}
	for _, target := range targets {
		why, name := n.why[target], target.name
		if target.config != t.Config {
			name += " in " + target.config
		}
		reasons, names[why] = append(reasons, why), append(names[why], name)
	}
	for _, why := range slices.Compact(slices.Sorted(slices.Values(reasons))) {
		parts = append(parts, phrase.SomeOf(names[why], 5)+" ("+why+")")
	}
	if t.Config != "" {
		return "building in " + t.Config + ": " + strings.Join(parts, "; ")
	}
	return "building " + strings.Join(parts, "; ")
}

// commands build the targets, and with all also what CMake builds by default.
func (t *Tree) commands(r Request, all bool, targets []*target) (commands [][]string, err error) {
	command := func(config string, args ...string) {
		argv := []string{t.cmake, "--build", t.Root}
		if config != "" {
			argv = append(argv, "--config", config)
		}
		env := environ.List(r.Env)
		if _, chosen := env.Lookup("CMAKE_BUILD_PARALLEL_LEVEL"); !chosen && !strings.Contains(env.Get("MAKEFLAGS"), "--jobserver-") {
			argv = append(argv, "--parallel", strconv.Itoa(r.Parallel))
		}
		commands = append(commands, append(argv, args...))
	}
	if all && (len(targets) == 0 || !t.model.knowsAll) {
		command(t.Config)
	} else if all {
		targets = slices.Insert(targets, 0, &target{key: key{t.Config, "all"}, rule: "all"})
	}
	if len(targets) > 1 && !slices.ContainsFunc(targets, func(t *target) bool { return t.rule == "" }) {
		makefile, err := t.writeMakefile(targets)
		command("", "--target", "ctestrun/targets", "--", "-f", makefile)
		return commands, err
	}
	for len(targets) > 0 {
		config, args := targets[0].config, []string{"--target"}
		for ; len(targets) > 0 && targets[0].config == config; targets = targets[1:] {
			args = append(args, targets[0].name)
		}
		command(config, args...)
	}
	return commands, nil
}

// writeMakefile lets make build the targets side by side. CMake's top Makefile is .NOTPARALLEL,
// so it would take one after the other, and go through their common libraries for each.
func (t *Tree) writeMakefile(targets []*target) (path string, err error) {
	path = "CMakeFiles/ctestrun.make"
	var rules []string
	for _, target := range targets {
		rules = append(rules, target.rule)
	}
	return path, os.WriteFile(filepath.Join(t.Root, path), fmt.Appendf(nil, `ctestrun/targets: cmake_check_build_system
	$(MAKE) $(MAKESILENT) -f CMakeFiles/Makefile2 -f %s ctestrun/together
ctestrun/together: %s
.PHONY: ctestrun/targets ctestrun/together
`, path, strings.Join(rules, " ")), 0o666)
}
