package stack

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// The choices of a tool besides its name.
const (
	Auto = "auto"
	Off  = "off"
)

// InstallHint is for a machine that has no tool.
const InstallHint = "install eu-stack (elfutils), gdb or lldb to see stacks"

// maxFrames is how deep a stack is followed. One that has overflowed can hold a million.
const maxFrames = 256

// tool is a program that names the frames in a core file.
type tool struct {
	name string
	// args keep it from reading the user's scripts, and from printing the values of variables.
	args func(program, core string) []string
	// output matches the heading of a thread or else a frame, in named groups.
	output *regexp.Regexp
}

// tools are in the order of their speed.
func tools() []tool {
	depth := strconv.Itoa(maxFrames)
	return []tool{{
		"eu-stack",
		func(program, core string) []string {
			return []string{"--inlines", "--source", "-n", depth, "--executable", program, "--core", core}
		},
		regexp.MustCompile(`(?m)^TID (?P<thread>\d+):|^#\d+ +0x(?P<address>\w+) ?(?P<function>.*)(?:\n +(?P<file>.+?):(?P<line>\d+)(?::\d+)?$)?`),
	}, {
		"gdb",
		func(program, core string) []string {
			return []string{"-nx", "-batch", "-iex", "set auto-load off", "-ex", "set print frame-arguments presence", "-ex", "set filename-display absolute",
				"-ex", "set print frame-info location-and-address", "-ex", "thread apply all -c backtrace " + depth, program, "-c", core}
		},
		regexp.MustCompile(`(?m)^Thread \d+ \(.*?LWP (?P<thread>\d+)|^#\d+ +(?:0x(?P<address>\w+) in )?(?:\?\?|(?P<function>.+?)) \((?:\.\.\.)?\)(?: at (?P<file>.+):(?P<line>\d+)| from .*)?$`),
	}, {
		"lldb",
		func(program, core string) []string {
			return []string{"--no-lldbinit", "--no-use-colors", "--batch", "-O", `settings set thread-format "TID ${thread.id%tid}:\n"`,
				"-O", `settings set thread-stop-format "TID ${thread.id%tid}:\n"`,
				"-O", `settings set frame-format "${frame.pc}|{${function.name}}|{${line.file.fullpath}:${line.number}}\n"`,
				"-o", "thread backtrace --count " + depth + " all", program, "--core", core}
		},
		regexp.MustCompile(`(?m)^[ *]*TID (?P<thread>\d+):|^[ *]*0x(?P<address>\w+)\|(?:___lldb_unnamed.*|(?P<function>.*))\|(?:(?P<file>.+):(?P<line>\d+))?$`),
	}}
}

// Choices are the values of the setting that picks a tool.
func Choices() []string { return []string{Auto, "eu-stack", "gdb", "lldb", Off} }

// findTool returns nil if the chosen tool is not installed.
func findTool(choice string) *tool {
	for _, t := range tools() {
		if _, err := exec.LookPath(t.name); err == nil && (choice == Auto || choice == t.name) {
			return &t
		}
	}
	return nil
}

// Installed reports whether this machine has the chosen tool.
func Installed(choice string) bool { return findTool(choice) != nil }

// parse gives the frames of each thread, by its id.
func (t *tool) parse(output string) map[int][]frame {
	frames, thread := map[int][]frame{}, 0
	for _, match := range t.output.FindAllStringSubmatch(output, -1) {
		group := func(name string) string { return match[t.output.SubexpIndex(name)] }
		if id, err := strconv.Atoi(group("thread")); err == nil {
			thread, frames[id] = id, nil // a debugger shows the first thread twice
			continue
		}
		f := frame{file: group("file")}
		f.function, _, _ = strings.Cut(strings.TrimPrefix(group("function"), "::"), "@") // a symbol's version follows
		f.address, _ = strconv.ParseUint(group("address"), 16, 64)
		f.line, _ = strconv.Atoi(group("line"))
		frames[thread] = append(frames[thread], f)
	}
	return frames
}
