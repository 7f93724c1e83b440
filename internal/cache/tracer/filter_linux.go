//go:build amd64 || arm64

package tracer

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// newestCall is the last that we know, file_setattr of Linux 6.17. A later one may name a file.
const newestCall = 469

// Enter puts this process under the filter, sends the listener down its standard input, and becomes the given program.
// Without a program it only finds out whether that can be done.
func Enter(argv []string) error {
	runtime.LockOSThread() // the filter holds for one thread
	listener, err := install()
	if len(argv) == 0 {
		return err
	}
	// If either fails the tests miss their cues, and run again untraced.
	if err == nil {
		_ = unix.Sendmsg(0, []byte{0}, unix.UnixRights(listener), nil, 0)
		_ = unix.Close(listener)
	}
	null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// The signal is set for each thread, and this may not be the first.
	if err := errors.Join(unix.Dup3(null, 0, 0), unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)); err != nil {
		return err
	}
	return unix.Exec(argv[0], argv, os.Environ())
}

func install() (listener int, err error) {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system) // it fails only for a bad address
	if _, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor); major*100+minor < 508 {
		return 0, errors.New("it needs Linux 5.8")
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, os.NewSyscallError("prctl", err)
	}
	code := filter()
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Without SPEC_ALLOW older kernels slow all of the test's code. The last flag, of 5.19, lets fewer calls fail at a signal.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, uintptr(unsafe.Pointer(&program)))
	if errno == unix.EINVAL {
		fd, _, errno = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	}
	switch errno {
	case 0:
		return int(fd), nil
	case unix.EBUSY:
		return 0, errors.New("this process is being traced already")
	default:
		return 0, os.NewSyscallError("seccomp", errno)
	}
}

// filter is classic BPF over struct seccomp_data: see seccomp(2).
func filter() []unix.SockFilter {
	const numberAt, archAt, argumentsAt = 0, 4, 16
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, yes, no uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: yes, Jf: no}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	notify := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}

	code := []unix.SockFilter{load(archAt), jump(unix.BPF_JEQ, ownArch, 1, 0), notify, load(numberAt), jump(unix.BPF_JGT, newestCall, 0, 1), notify}
	// With this flag they are how libc spells fstat, which tells nothing that the opening has not.
	for number, flags := range map[uint32]uint32{unix.SYS_NEWFSTATAT: 3, unix.SYS_STATX: 2} {
		code = append(code, jump(unix.BPF_JEQ, number, 0, 4), load(argumentsAt+8*flags), jump(unix.BPF_JSET, unix.AT_EMPTY_PATH, 0, 1), allow, notify)
	}
	for _, number := range slices.Sorted(maps.Keys(handlers())) {
		code = append(code, jump(unix.BPF_JEQ, uint32(number), 0, 1), notify)
	}
	return append(code, allow)
}
