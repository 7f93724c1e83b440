package slurm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"ctestrun/internal/fault"
	"ctestrun/internal/proc"
)

// An allocation of our own is held by three processes:
//
//	ctestrun __allocation -> salloc -> ctestrun __granted
//
// A salloc that is killed outright leaves its job in the queue. So the first
// outlives even a run that is killed, and has salloc let go when its input ends.
const (
	AllocationCommand = "__allocation" // calls Hold
	GrantedCommand    = "__granted"    // calls Announce
)

// releasePatience bounds the wait for a controller that does not answer.
const releasePatience = 10 * time.Second

// Request asks for an allocation and waits for it. say gets salloc's remarks meanwhile.
func Request(ctx context.Context, self string, options []string, say func(string)) (*Job, error) {
	if _, err := exec.LookPath("salloc"); err != nil {
		return nil, fault.Broken(err, installHint)
	}
	holder := proc.Detached(self, append([]string{AllocationCommand}, options...)...)
	input, inErr := holder.StdinPipe()
	output, outErr := holder.StdoutPipe()
	remarks, remarksErr := holder.StderrPipe()
	if err := errors.Join(inErr, outErr, remarksErr); err != nil {
		return nil, err
	}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	waiting, granted := context.WithCancel(ctx)
	defer granted()
	var complaints []string
	over := make(chan struct{})
	go func() {
		defer close(over)
		for lines := bufio.NewScanner(remarks); lines.Scan(); {
			if line := lines.Text(); isProgress(line) && waiting.Err() == nil {
				say(line)
			} else {
				complaints = append(complaints, line)
			}
		}
	}()
	release := func() {
		_ = input.Close()
		select {
		case <-over:
			_ = holder.Wait() // salloc has said all that there is to know
		case <-time.After(releasePatience):
		}
	}

	m, err := newLink(waiting, output, io.Discard).receive(ctx, math.MaxInt)
	if errors.Is(err, io.EOF) {
		<-over
		err = fault.Broken(fmt.Errorf("cannot get a Slurm allocation:\n%s", strings.Join(complaints, "\n")), "--slurm-arg passes an option to salloc")
	}
	var job *Job
	if err == nil {
		_, _ = io.WriteString(input, "granted\n") // if the holder is gone, so is the job
		job, err = describe(ctx, m.Granted)
	}
	if err != nil {
		release()
		return nil, err
	}
	job.release = release
	return job, nil
}

// isProgress picks the remarks of salloc that say what the run is waiting for.
func isProgress(line string) bool { return strings.Contains(strings.ToLower(line), "waiting for") }

// Hold runs salloc until the input ends. Any input says that the job was granted.
func Hold(self string, options []string) error {
	if err := proc.Outlive(); err != nil {
		return err
	}
	salloc := exec.Command("salloc", slices.Concat([]string{"--no-kill", "--job-name=ctestrun"}, options, []string{self, GrantedCommand})...)
	// salloc would die of writing to a run that is gone, so its remarks pass through us.
	salloc.Stdout, salloc.Stderr = os.Stdout, lossy{os.Stderr}
	salloc.WaitDelay = time.Second
	keep, err := salloc.StdinPipe()
	if err == nil {
		err = salloc.Start()
	}
	if err != nil {
		return err
	}
	stop, _, _ := proc.NotifyStop(context.Background())
	withdraw := func() { _ = salloc.Process.Signal(syscall.SIGHUP) } // it may have exited
	context.AfterFunc(stop, withdraw)
	go func() {
		// A job whose command ends goes on record as completed, and not as cancelled.
		if granted, _ := io.Copy(io.Discard, os.Stdin); granted == 0 {
			withdraw()
		}
		_ = keep.Close()
	}()
	_ = salloc.Wait() // it has said why it failed
	return nil
}

// lossy is a writer that never fails.
type lossy struct{ io.Writer }

func (w lossy) Write(text []byte) (int, error) {
	_, _ = w.Writer.Write(text)
	return len(text), nil
}

// Announce is salloc's command. It passes on the job's environment, and keeps the job until its input ends.
func Announce(in io.Reader, out io.Writer) error {
	if err := (&link{out: out}).send(message{Granted: os.Environ()}); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, in)
	return err
}
