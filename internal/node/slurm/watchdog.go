package slurm

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"ctestrun/internal/proc"
)

// WatchdogCommand is the hidden subcommand that calls Watchdog.
const WatchdogCommand = "__watchdog"

const (
	// leaveTime is how long a command gets to end by itself once its input has.
	leaveTime = 2 * time.Second
	// hangUpTime is how long it then gets to tell Slurm, which may not answer.
	hangUpTime = 3 * time.Second
)

// Watchdog is a watchdog: it runs salloc or srun, and ends it when the input ends. Killed
// outright, they would leave their job or step behind. So the watchdog outlives
// a run that is killed, which to it is just the end of the input.
func Watchdog(argv []string) error {
	if err := proc.Outlive(); err != nil {
		return err
	}
	proc.NotifyStop(context.Background()) // a signal is for the run to answer, which needs the step for its cleanups
	wanted, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	cmd := exec.CommandContext(wanted, argv[0], argv[1:]...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGHUP) }, hangUpTime
	// It would die of writing to a run that is gone.
	cmd.Stdout, cmd.Stderr = lossy{os.Stdout}, lossy{os.Stderr}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	go func() {
		passed, _ := io.Copy(input, os.Stdin)
		// Without any input it is still waiting in a queue, and would not notice.
		_ = input.Close()
		if passed > 0 {
			time.Sleep(leaveTime)
		}
		hangUp()
	}()
	_ = cmd.Wait() // it has said why it failed
	return nil
}

// lossy is a writer that never fails.
type lossy struct{ io.Writer }

func (w lossy) Write(text []byte) (int, error) {
	_, _ = w.Writer.Write(text)
	return len(text), nil
}

// watched is a command under a watchdog, as the run sees it.
type watched struct {
	input, output *os.File
	// done is closed once it has exited and all its remarks are passed on.
	done chan struct{}
}

// startWatched starts a command whose standard error goes to remarks.
func startWatched(self string, argv, env []string, remarks io.Writer) (*watched, error) {
	e := &watched{done: make(chan struct{})}
	stdin, input, inErr := os.Pipe()
	output, stdout, outErr := os.Pipe()
	defer stdin.Close()
	defer stdout.Close()
	cmd := proc.Detached(self, append([]string{WatchdogCommand}, argv...)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, stdin, stdout, remarks
	e.input, e.output = input, output
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_, _ = input.Close(), output.Close()
		return nil, err
	}
	go func() {
		defer close(e.done)
		_ = cmd.Wait() // srun exits 0 when its node fails, so the code says nothing
	}()
	return e, nil
}

// end returns when the command has ended, or should have. It may be called more than once.
func (e *watched) end() {
	_, _ = e.input.Close(), e.output.Close()
	select {
	case <-e.done:
	case <-time.After(leaveTime + hangUpTime):
	}
}
