package proc

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ctestrun/internal/result/fault"
)

// tick is the unit of the times in /proc/PID/stat.
const tick = 10 * time.Millisecond

// checkProcfs refuses a /proc that is absent or belongs to another pid
// namespace, where the same numbers mean other processes.
func checkProcfs() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return fault.Broken(errors.New("/proc does not show this process, so the tests' processes could not be ended"),
			"mount it with `mount -t proc proc /proc`, or give unshare `--mount-proc`")
	}
	return nil
}

func procPath(pid int, rest string) string { return "/proc/" + strconv.Itoa(pid) + "/" + rest }

// readProc returns a file under /proc, or nothing if its process has gone.
// It is on the path of every start and sample, and os.ReadFile makes twice the calls.
func readProc(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var text strings.Builder
	var chunk [1024]byte
	for {
		n, _ := unix.Read(fd, chunk[:])
		if n <= 0 {
			return text.String()
		}
		text.Write(chunk[:n])
	}
}

// numberedIn lists the processes or threads in a folder under /proc, in ascending order.
func numberedIn(dir string) []int {
	entries, _ := os.ReadDir(dir) // a process that has gone has none
	var ids []int
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// parseStat reads /proc/PID/stat. The time is what the process, its threads
// and the children that it has reaped spent on a processor.
func parseStat(text string) (m member, used time.Duration, ok bool) {
	// The name may hold anything, brackets and newlines included.
	open, shut := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	if open < 0 || shut < open {
		return member{}, 0, false
	}
	// Fields are numbered as in proc_pid_stat(5).
	const state, ppid, pgrp, utime, stime, cutime, cstime, threads, starttime = 3, 4, 5, 14, 15, 16, 17, 20, 22
	fields := strings.Fields(text[shut+1:])
	pid, err := strconv.Atoi(strings.TrimSpace(text[:open]))
	if err != nil || len(fields) <= starttime-state {
		return member{}, 0, false
	}
	number := func(field int) int64 {
		n, _ := strconv.ParseInt(fields[field-state], 10, 64)
		return n
	}
	return member{
		identity: identity{pid, number(starttime)},
		parent:   int(number(ppid)),
		group:    int(number(pgrp)),
		name:     text[open+1 : shut],
		// A process shows as a zombie as soon as its first thread has exited.
		dead: (fields[0] == "Z" || fields[0] == "X") && number(threads) <= 1,
	}, time.Duration(number(utime)+number(stime)+number(cutime)+number(cstime)) * tick, true
}

func inspect(pid int) (member, bool) {
	m, _, ok := parseStat(readProc(procPath(pid, "stat")))
	return m, ok
}

// started is when the process began, rounded down to a tick.
func (id identity) started() time.Time {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // every kernel that Go supports has this clock
	return time.Now().Add(time.Duration(id.born)*tick - time.Duration(uptime.Nano()))
}

// takeCensus asks for children directly where the kernel was built to tell,
// so that the cost does not grow with the other processes on the machine.
func takeCensus() census {
	if unix.Access("/proc/thread-self/children", unix.R_OK) == nil {
		return listedChildren
	}
	return censusOf(snapshot())
}

func listedChildren(pid int) []member {
	var children []member
	for _, thread := range numberedIn(procPath(pid, "task")) {
		for field := range strings.FieldsSeq(readProc(procPath(pid, "task/"+strconv.Itoa(thread)+"/children"))) {
			child, _ := strconv.Atoi(field)
			if m, ok := inspect(child); ok && m.parent == pid {
				children = append(children, m)
			}
		}
	}
	return children
}

func snapshot() []member {
	var all []member
	for _, pid := range numberedIn("/proc") {
		if m, ok := inspect(pid); ok {
			all = append(all, m)
		}
	}
	return all
}

// writesTo reports whether a process's output or error stream is a pipe that the reader has open.
func writesTo(pid, reader int) bool {
	link := func(pid, fd int) string {
		target, _ := os.Readlink(procPath(pid, "fd/"+strconv.Itoa(fd))) // it may have been closed
		return target
	}
	return slices.ContainsFunc(numberedIn(procPath(reader, "fd")), func(fd int) bool {
		pipe := link(reader, fd)
		return strings.HasPrefix(pipe, "pipe:") && (pipe == link(pid, 1) || pipe == link(pid, 2))
	})
}
