package command

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ctestrun/internal/command/launch"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// The kinds of attempt that only commands have.
const (
	kindFailed            = "Failed"
	kindCrashed           = result.KindCommandCrash
	kindCannotRun         = "CannotRun"
	kindUnexpectedSuccess = "UnexpectedSuccess"
	kindStopped           = "Stopped"
)

// Outcome is how a command ended.
type Outcome struct {
	verdict
	// Detail repeats the end of each failed rank's output, apart from the other ranks'.
	Detail    string
	Leftovers []result.Leftover
}

type verdict struct {
	Status  result.Status
	Kind    string
	Message string
	// Exit is what `ctestrun exec` exits with.
	Exit int
	// Plain says that the command's own exit code tells all that Message does.
	Plain bool
}

// Report is what to print after the command's output.
func (o Outcome) Report() string {
	var text strings.Builder
	for _, leftover := range o.Leftovers {
		fmt.Fprintf(&text, "ctestrun: ended %s (pid %d), which the command left running\n", leftover.Name, leftover.PID)
	}
	text.WriteString(o.Detail)
	if o.Message != "" && !o.Plain {
		fmt.Fprintf(&text, "ctestrun: %s\n", o.Message)
	}
	return text.String()
}

func interrupted(cause error) Outcome {
	v := verdict{Status: result.Failed, Kind: result.KindTimeout, Message: cause.Error(), Exit: result.ExitDeadline}
	if stop, ok := errors.AsType[result.Stop](cause); ok {
		v.Status, v.Kind, v.Exit = result.CutOff, kindStopped, stop.Exit()
	}
	return Outcome{verdict: v}
}

func unstarted(err error) Outcome {
	v := verdict{Status: result.Error, Kind: kindCannotRun, Message: err.Error(), Exit: result.ExitBroken}
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		cause := cmp.Or(errors.Unwrap(lookup.Err), lookup.Err) // without the path a second time
		v.Message = fmt.Sprintf("cannot run %s: %v", filepath.Clean(lookup.Name), cause)
	}
	switch {
	case errors.Is(err, launch.ErrNoInterface):
		v.Status, v.Kind = result.Skipped, result.KindUnmet
	case errors.Is(err, proc.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		v.Exit = launch.StatusNotFound
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EISDIR), errors.Is(err, syscall.ENOEXEC):
		v.Exit = launch.StatusCannotRun
	}
	return Outcome{verdict: v}
}

// failure is a process that ended badly by itself.
type failure struct {
	status  int // the exit code, or 128 plus a signal
	message string
}

// neverRan and crashed go by the status, since a shell, a script or mpirun may
// stand between us and the program.
func (f failure) neverRan() bool {
	const cmdNotFound = 9009 // cmd.exe's 127
	return f.status == launch.StatusCannotRun || f.status == launch.StatusNotFound || f.status == cmdNotFound
}

func (f failure) crashed() bool {
	const firstException, lastException = 0xC0000000, 0xCFFFFFFF // on Windows
	return exitOf(f.status).Signal != 0 || uint32(f.status) >= firstException && uint32(f.status) <= lastException
}

func (t *team) judge(ending proc.Ending) Outcome {
	switch {
	case ending.Cause != nil:
		return interrupted(ending.Cause)
	case t.mpi != nil:
		return t.judgeMPI()
	}
	var failures []failure
	var detail strings.Builder
	for _, rank := range ending.Failed {
		exit := t.processes[rank].Wait()
		f := failure{exit.Status(), exit.String()}
		if t.spec.Ranks > 0 {
			f = rankFailure(rank, exit)
		}
		failures = append(failures, f)
		lines := slices.Collect(strings.Lines(t.tails[rank].Text(false)))
		for _, line := range lines[max(0, len(lines)-tailLines):] {
			fmt.Fprintf(&detail, "[rank %d] %s", rank, line)
		}
	}
	outcome := Outcome{verdict: t.spec.verdictOn(failures)}
	if outcome.Status != result.Passed {
		outcome.Detail = detail.String()
	}
	return outcome
}

func (t *team) judgeMPI() Outcome {
	exit := t.processes[0].Wait()
	ranks, err := t.mpi.Failures(exit.Status())
	switch {
	case err != nil:
		return unstarted(err)
	case len(ranks) == 0 && !exit.Success():
		// No rank chose to fail, so this is never what a negative test expects.
		return Outcome{verdict: verdict{Status: result.Failed, Kind: kindFailed, Exit: exit.Status(), Message: "mpirun failed: " + exit.String()}}
	}
	var failures []failure
	for _, rank := range ranks {
		failures = append(failures, rankFailure(rank.Rank, exitOf(rank.Status)))
	}
	return Outcome{verdict: t.spec.verdictOn(failures)}
}

func rankFailure(rank int, exit proc.Exit) failure {
	return failure{exit.Status(), fmt.Sprintf("rank %d failed: %s", rank, exit)}
}

func exitOf(status int) proc.Exit {
	const lastSignal = 31
	if status > result.ExitSignal && status <= result.ExitSignal+lastSignal {
		return proc.Exit{Signal: status - result.ExitSignal}
	}
	return proc.Exit{Code: status}
}

func (s Spec) verdictOn(failures []failure) verdict {
	if len(failures) == 0 {
		if s.ExpectFailure {
			return verdict{Status: result.Failed, Kind: kindUnexpectedSuccess, Exit: result.ExitFailed,
				Message: "the command succeeded, but was expected to fail"}
		}
		return verdict{Status: result.Passed}
	}
	v := verdict{Status: result.Failed, Kind: kindFailed, Exit: max(failures[0].status, result.ExitFailed)}
	messages := make([]string, len(failures))
	for i, f := range failures {
		messages[i] = f.message
		switch {
		case f.neverRan():
			v.Status, v.Kind = result.Error, kindCannotRun
		case f.crashed() && v.Kind == kindFailed:
			v.Kind = kindCrashed
		}
	}
	v.Message = strings.Join(messages, "; ")
	switch {
	case !s.ExpectFailure:
		v.Plain = s.Ranks == 0 && v.Kind != kindCrashed
	case v.Kind == kindCannotRun:
		v.Message += "; a program that could not run is not an expected failure"
	case v.Kind == kindCrashed:
		v.Message += "; a crash is not an expected failure"
	default:
		return verdict{Status: result.Passed}
	}
	return v
}
