package stack

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"ctestrun/internal/proc/environ"
)

func procPath(id int, name string) string { return "/proc/" + strconv.Itoa(id) + "/" + name }

// readProc is empty for a process or thread that has gone, or is not ours to see.
func readProc(id int, name string) string {
	text, _ := os.ReadFile(procPath(id, name))
	return string(text)
}

func statusField(id int, name string) string {
	_, rest, _ := strings.Cut(readProc(id, "status"), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func nameOf(id int) string {
	return strings.ReplaceAll(strings.TrimSpace(readProc(id, "comm")), "\n", " ")
}

// inspect reads what needs no tracing, through a thread that is alive. Arguments are left out, as they may hold secrets.
func inspect(pid, thread int) *process {
	env := environ.List(strings.Split(readProc(thread, "environ"), "\x00"))
	p := &process{pid: pid, name: nameOf(pid), files: map[string]bool{}}
	if rank, err := strconv.Atoi(cmp.Or(env.Get("OMPI_COMM_WORLD_RANK"), env.Get("PMI_RANK"), env.Get("PMIX_RANK"), env.Get("RANK"))); err == nil {
		p.rank = strconv.Itoa(rank)
	}
	p.program, _ = os.Readlink(procPath(thread, "exe")) // tracing it will say what is wrong
	for line := range strings.Lines(readProc(thread, "maps")) {
		var m mapping
		var rights string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &m.start, &m.end, &rights, &m.offset); err == nil {
			if at := strings.IndexAny(line, "/["); at >= 0 {
				m.path = strings.TrimSuffix(line[at:], "\n")
			}
			if rights[0] == 'r' || m.path != "" {
				p.mappings = append(p.mappings, m)
			}
		}
	}
	return p
}

// threadsOf lists the live threads, oldest first.
func threadsOf(pid int) (threads []*thread) {
	task, err := os.Open(procPath(pid, "task"))
	if err != nil {
		return nil
	}
	defer task.Close()
	names, _ := task.Readdirnames(maxThreads) // a process that has gone has none
	for _, name := range names {
		id, _ := strconv.Atoi(name)
		_, state, _ := strings.Cut(strings.TrimSuffix(statusField(id, "State"), ")"), "(")
		if channel := readProc(id, "wchan"); len(channel) > 1 {
			state += " in " + channel
		}
		if state != "" && !strings.HasPrefix(state, "zombie") {
			threads = append(threads, &thread{id: id, name: nameOf(id), state: state})
		}
	}
	return threads
}

// stackPointer is that of a stopped thread. The kernel gives it before the program counter, on any architecture.
func stackPointer(id int) (sp uint64) {
	if words := strings.Fields(readProc(id, "syscall")); len(words) >= 3 {
		sp, _ = strconv.ParseUint(words[len(words)-2], 0, 64)
	}
	return sp
}
