package proc

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// job is a job object. Windows ends its members when we close it or die.
type job windows.Handle

// resumeInJob puts a suspended process in a new job and lets it run.
func resumeInJob(pid int) (job, error) {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return 0, err
	}
	defer closeHandle(process)
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	// The wrappers take addresses as plain numbers, so the memory must not move.
	var pinned runtime.Pinner
	pinned.Pin(&limits)
	defer pinned.Unpin()
	_, err = windows.SetInformationJobObject(handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = windows.AssignProcessToJobObject(handle, process)
	}
	if err == nil {
		err = resume(process)
	}
	if err != nil {
		closeHandle(handle)
		return 0, err
	}
	return job(handle), nil
}

// resume works on the whole process, since os/exec has closed the handle of its thread.
func resume(process windows.Handle) error {
	status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process))
	if status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func closeHandle(handle windows.Handle) { _ = windows.CloseHandle(handle) }

func (j job) close() { closeHandle(windows.Handle(j)) }

// terminate ends every member. Closing the job would too, but with exit code 0.
func (j job) terminate(code int) { _ = windows.TerminateJobObject(windows.Handle(j), uint32(code)) }

func (j job) pids() []uintptr {
	// JOBOBJECT_BASIC_PROCESS_ID_LIST, with room for more than any run keeps alive.
	list := new(struct {
		assigned, listed uint32
		pids             [4096]uintptr
	})
	var pinned runtime.Pinner
	pinned.Pin(list)
	defer pinned.Unpin()
	err := windows.QueryInformationJobObject(windows.Handle(j), windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	if err != nil && !errors.Is(err, windows.ERROR_MORE_DATA) {
		return nil
	}
	return list.pids[:list.listed]
}

// member is a process in a job. The open handle keeps its pid from being reused.
type member struct {
	Child
	parent int
	name   string
	handle windows.Handle
}

// members are in the order of their launch.
type members []member

func (j job) members() members {
	var opened members
	for _, pid := range j.pids() {
		if m, ok := openMember(int(pid)); ok {
			opened = append(opened, m)
		}
	}
	// A pid may have passed to a stranger before we opened it.
	still := j.pids()
	opened = slices.DeleteFunc(opened, func(m member) bool {
		gone := !slices.Contains(still, uintptr(m.PID))
		if gone {
			closeHandle(m.handle)
		}
		return gone
	})
	slices.SortStableFunc(opened, func(a, b member) int { return a.Started.Compare(b.Started) })
	return opened
}

func openMember(pid int) (member, bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_TERMINATE|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return member{}, false
	}
	var info windows.PROCESS_BASIC_INFORMATION
	var created, unused windows.Filetime
	image := make([]uint16, windows.MAX_LONG_PATH)
	length := uint32(len(image))
	if errors.Join(
		windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil),
		windows.GetProcessTimes(handle, &created, &unused, &unused, &unused),
		windows.QueryFullProcessImageName(handle, 0, &image[0], &length),
	) != nil {
		closeHandle(handle)
		return member{}, false
	}
	return member{
		Child:  Child{PID: pid, Started: time.Unix(0, created.Nanoseconds())},
		parent: int(info.InheritedFromUniqueProcessId),
		name:   filepath.Base(windows.UTF16ToString(image[:length])),
		handle: handle,
	}, true
}

// childrenOf leaves out processes older than the parent: theirs was an earlier holder of its pid.
func (ms members) childrenOf(pid int) members {
	at := slices.IndexFunc(ms, func(m member) bool { return m.PID == pid })
	if at < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(ms[at+1:]), func(m member) bool { return m.parent != pid })
}

func (ms members) close() {
	for _, m := range ms {
		closeHandle(m.handle)
	}
}
