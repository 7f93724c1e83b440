package footprint

import (
	"os"
	"strconv"
	"strings"
)

// NoteThread says that one belongs to the test.
func (r *Recorder) NoteThread(id int) { r.threads[id] = true }

// Signal is to send one to a process or group, or to ask whether that is there.
func (r *Recorder) Signal(id int) {
	if id != 0 && !r.hasThread(max(id, -id)) {
		r.Refuse("it signals a process outside itself")
	}
}

// hasThread also knows those that have made no call yet, by their ancestors.
func (r *Recorder) hasThread(id int) bool {
	for at := id; at > 1; {
		if r.threads[at] {
			r.NoteThread(id)
			return true
		}
		process, parent := ProcessOf(at)
		if at == process {
			at = parent
		} else {
			at = process
		}
	}
	return false
}

// ProcessOf gives a thread's process and the parent of that, or zeros if it is gone.
func ProcessOf(thread int) (process, parent int) {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/status")
	field := func(name string) int {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":\t")
		digits, _, _ := strings.Cut(rest, "\n")
		id, _ := strconv.Atoi(digits)
		return id
	}
	return field("Tgid"), field("PPid")
}
