package stack

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"ctestrun/internal/proc"
	"ctestrun/internal/proc/environ"
)

// run returns what the tool says of a process. A stack holds the environment, so the core file never reaches a disk.
func (t *tool) run(ctx context.Context, keeper *proc.Keeper, p *process) (string, error) {
	const maxOutput = 32 << 20
	var files [2]*os.File
	for i := range files {
		fd, err := unix.MemfdCreate("stacks", unix.MFD_CLOEXEC)
		if err != nil {
			return "", os.NewSyscallError("memfd_create", err)
		}
		files[i] = os.NewFile(uintptr(fd), fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd))
		defer files[i].Close()
	}
	core, output := files[0], files[1]
	if _, err := core.Write(p.core); err != nil {
		return "", err
	}
	// With the first of these it would wait for the network.
	env := environ.List(os.Environ()).With("DEBUGINFOD_URLS", "LD_PRELOAD", "LC_ALL=C")
	reader, err := keeper.Start(proc.Spec{Argv: append([]string{t.name}, t.args(p.program, core.Name())...), Env: env, Stdout: output})
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, reader.Kill)()
	reader.Wait() // it also fails when one thread of many cannot be followed to its end
	text, err := io.ReadAll(io.NewSectionReader(output, 0, maxOutput))
	return string(text), err
}
