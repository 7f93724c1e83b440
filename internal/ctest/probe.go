package ctest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// unlisted names the properties that some ctest obeys but leaves out of its listing.
func unlisted() []string {
	return []string{"TIMEOUT_SIGNAL_NAME", "TIMEOUT_SIGNAL_GRACE_PERIOD", "GENERATED_RESOURCE_SPEC_FILE"}
}

// probeScript reads the tree with ctest's own commands replaced, which takes
// linear time, and notes each call that names a property of interest.
const probeScript = `function(add_test)
endfunction()
function(set_tests_properties)
  if(ARGV MATCHES "%[1]s")
    file(APPEND "${ctestrun_dir}/calls" "${ARGV}%[2]s")
  endif()
endfunction()
function(discover_tests)
  set_tests_properties(${ARGV})
endfunction()
execute_process(COMMAND %[3]s OUTPUT_VARIABLE ctestrun_before)
%[4]s
execute_process(COMMAND %[3]s OUTPUT_VARIABLE ctestrun_after)
if(NOT ctestrun_before STREQUAL ctestrun_after)
  file(APPEND "${ctestrun_dir}/calls" "the environment changed%[2]s")
endif()
`

// Probe looks for what the listing does not show, and marks Complete the tests
// of which nothing is hidden. It also finds a PROCESSORS of 1 that was set on purpose.
func (t *Tree) Probe(ctx context.Context) error {
	const separator = "<ctestrun>"
	hidden, printEnv := unlisted(), "env"
	if t.Version.AtLeast(3, 22) && !t.Version.AtLeast(3, 25) {
		hidden = append(hidden, "ENVIRONMENT_MODIFICATION")
	}
	if runtime.GOOS == "windows" {
		printEnv = "cmd /c set"
	}
	script := fmt.Sprintf(probeScript, strings.Join(hidden, "|")+"|PROCESSORS", separator, printEnv, t.subdirs())
	said, err := t.query(ctx, script, "", "-N")
	if err != nil {
		// A tree that does not survive the replaced commands is simply run as it stands.
		return context.Cause(ctx)
	}
	calls, _ := os.ReadFile(filepath.Join(said.dir, "calls")) // missing if there were none
	opaque, withProcessors := map[string]bool{}, map[string]bool{}
	// ctest leaves a test's coverage data in the directory that defined it.
	allOpaque := t.setting("CTestTestCoverageTool") != ""
	for call := range strings.SplitSeq(string(calls), separator) {
		names, properties, named := strings.Cut(call, ";PROPERTIES;")
		hides := slices.ContainsFunc(hidden, func(name string) bool { return strings.Contains(properties, name) })
		// A generated resource spec changes every test's environment.
		allOpaque = allOpaque || call != "" && !named || strings.Contains(properties, "GENERATED_RESOURCE_SPEC_FILE")
		for name := range strings.SplitSeq(names, ";") {
			opaque[name] = opaque[name] || hides
			withProcessors[name] = withProcessors[name] || strings.Contains(";"+properties, ";PROCESSORS;")
		}
	}
	uses := make(map[string]int, len(t.Tests))
	for i := range t.Tests {
		uses[t.Tests[i].Name]++
	}
	for i := range t.Tests {
		test := &t.Tests[i]
		part, _, _ := strings.Cut(test.Name, ";")
		if test.Processors == 0 && withProcessors[part] {
			test.Processors = 1
		}
		// Properties go by name, so they would reach a namesake in the same directory.
		test.Complete = test.whole && !allOpaque && !opaque[part] && uses[test.Name] == 1 && test.Name != "PROPERTIES"
	}
	return nil
}
