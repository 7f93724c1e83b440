package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"ctestrun/internal/check"
	"ctestrun/internal/command"
	"ctestrun/internal/ctest"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

const (
	tickEvery = 100 * time.Millisecond
	// lastWords is how long ctest gets to report the tests that were killed.
	// A child that holds a test's output open would keep it waiting for ever.
	lastWords = 300 * time.Millisecond
	// gather is how long output may pile up. Waking for each of ctest's many
	// small writes would take a sixth of the machine from quick tests.
	gather = 3 * time.Millisecond
	// ctestErrors is ctest's exit code when tests failed.
	ctestErrors = 8
)

// job is one ctest process. All but the inbox belongs to the goroutine that runs it.
type job struct {
	Work
	node  *Local
	id    int
	inbox inbox
	path  string

	leases  leases
	batch   *batchJob
	process *proc.Process
	running []*runningTest // in the order of their launch
	// announced and judged are by position.
	announced, judged []bool
	// earlier is taken before ctest starts, since a quick test may be over before we hear of it.
	earlier check.Earlier

	recalled bool
	cutOff   string // why running tests are being ended
	// failure is set once ctest has a reason to exit with an error, and dismissed once we have ended it.
	failure, dismissed bool
}

func newJob(n *Local, id int, work Work) *job {
	j := &job{Work: work, node: n, id: id, path: filepath.Join(n.Scratch, "job"+strconv.Itoa(id))}
	j.inbox.halted, j.inbox.halt = context.WithCancel(context.Background())
	return j
}

func (j *job) report(r Report) {
	r.Job = j.id
	j.node.Reports <- r
}

func (j *job) run() error {
	defer j.inbox.halt()
	defer j.leases.releaseAll()
	dir, err := j.prepare()
	if j.inbox.halted.Err() != nil {
		j.returnAll()
		return nil
	} else if err != nil {
		return err
	}
	output, input, err := quietPipe()
	if err != nil {
		return err
	}
	defer input.Close()
	defer output.Close()
	if !j.inbox.open(dir, input) {
		j.returnAll()
		return nil
	}
	j.process, err = j.node.Keeper.Start(proc.Spec{Argv: dir.Command(time.Now()), Dir: j.path, Env: dir.Environment(), Stdout: input, Stderr: input})
	if err != nil {
		return fmt.Errorf("cannot start ctest: %w", err)
	}
	go j.keepTime()
	stream := dir.Stream(j)
	if err := j.follow(output, stream); err != nil {
		j.process.Kill()
	}
	err = j.account(j.process.Wait(), stream)
	j.saveLog(dir)
	return err
}

// prepare defines our own tests and writes the directory for ctest.
func (j *job) prepare() (*ctest.Directory, error) {
	if err := os.Mkdir(j.path, 0o700); err != nil {
		return nil, err
	}
	err := j.defineOwnTests()
	if err != nil {
		return nil, err
	}
	if j.ResourceSpec != "" {
		j.Job.Options.ResourceSpecFile = filepath.Join(j.path, "resources.json")
		if err := os.WriteFile(j.Job.Options.ResourceSpecFile, []byte(j.ResourceSpec), 0o600); err != nil {
			return nil, err
		}
	}
	j.announced, j.judged = make([]bool, len(j.Job.Tests)), make([]bool, len(j.Job.Tests))
	j.earlier = check.Earlier{}
	for i, rules := range j.Checks {
		j.earlier.Survey(rules, j.Job.Tests[i].Dir)
	}
	dir, err := j.Job.Write(j.path)
	if err == nil && j.Job.Retry && j.Job.Listed != nil {
		err = dir.Renumber(j.inbox.halted, ctest.Program{Path: j.Job.Program, Env: j.Job.Env, Keeper: j.node.Keeper, Scratch: j.path})
	}
	return dir, err
}

func (j *job) defineOwnTests() (err error) {
	for i := range j.Leases {
		if err := j.leases.define(&j.Job.Tests[i], i, j.node.Self, j.testPath(i)); err != nil {
			return err
		}
	}
	for i, spec := range j.Commands {
		if err := os.Mkdir(j.testPath(i), 0o700); err != nil {
			return err
		}
		test, err := command.Prepare(*spec, j.node.Self, j.testPath(i), j.Artifacts)
		if err != nil {
			return fmt.Errorf("cannot prepare the command %s: %w", spec.Name, err)
		}
		test.Add(j.Job.Tests[i].Added...)
		j.Job.Tests[i] = test
	}
	if j.Batch {
		j.batch, err = newBatchJob(j)
	}
	return err
}

func (j *job) testPath(test int) string { return filepath.Join(j.path, "test"+strconv.Itoa(test)) }

func (j *job) keepTime() {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			j.inbox.post(Order{Kind: tick})
		case <-j.process.Done():
			j.inbox.post(Order{Kind: exited})
			return
		}
	}
}

// follow reads ctest's output, and obeys the orders within it, until ctest has exited.
func (j *job) follow(output *os.File, stream *ctest.Stream) error {
	buffer := make([]byte, 64<<10)
	for {
		n, err := output.Read(buffer)
		if err != nil {
			return err
		}
		for rest, knocked := buffer[:n], true; knocked; {
			var printed []byte
			printed, rest, knocked = bytes.Cut(rest, []byte{knock})
			_, _ = stream.Write(printed) // it never fails
			if !knocked {
				break
			}
			order := j.inbox.take()
			if order.Kind == exited {
				return nil
			}
			j.obey(order)
		}
		if n < len(buffer)/4 {
			select {
			case <-time.After(gather):
			case <-j.process.Done():
			}
		}
	}
}

func (j *job) obey(order Order) {
	switch order.Kind {
	case tick:
		j.measure()
		if j.batch != nil {
			j.batch.watch()
		}
	case Release:
		j.leases.release(order.Test)
	case Recall:
		j.recall()
	case Terminate:
		j.recall()
		j.cutOff = order.Why
		j.process.TerminateChildren()
	case Kill:
		j.recall()
		j.cutOff = order.Why
		j.process.KillChildren()
		j.dismissed = true
		time.AfterFunc(lastWords, j.process.KillAlone)
	default:
	}
	if j.cutOff != "" && !slices.Contains(j.judged, true) {
		j.dismissIfIdle()
	}
}

// recall hands back the tests that ctest can no longer start.
func (j *job) recall() {
	if j.recalled {
		return
	}
	j.recalled = true
	j.leases.releaseAll()
	if j.batch != nil {
		return // its cases come back when the job ends
	}
	var waiting []int
	for test, announced := range j.announced {
		if !announced {
			waiting = append(waiting, test)
		}
	}
	j.report(Report{Kind: Returned, Tests: waiting})
}

func (j *job) returnAll() {
	count := len(j.Job.Tests)
	if j.batch != nil {
		count = len(j.batch.cases)
	}
	all := make([]int, count)
	for test := range all {
		all[test] = test
	}
	j.report(Report{Kind: Returned, Tests: all})
}

// dismissIfIdle spares ctest the walk through tests that it can only pass over.
func (j *job) dismissIfIdle() {
	if len(j.running) == 0 {
		j.dismissed = true
		j.process.KillAlone()
	}
}

// account settles the tests that ctest left open, and says whether ctest itself broke.
func (j *job) account(exit proc.Exit, stream *ctest.Stream) error {
	var err error
	switch {
	case j.dismissed || j.cutOff != "":
	case exit.Signal != 0 || !exit.Success() && (exit.Code != ctestErrors || !j.failure):
		err = fmt.Errorf("ctest failed in a way that no test explains (%s)", exit)
	case len(j.running) > 0:
		err = errors.New("ctest exited before it had finished")
	}
	if err != nil {
		j.process.Kill() // nobody else will end the tests that it left running
		j.cutOff = "ctest died while the test was running"
		err = fmt.Errorf("%w\n%s", err, stream.Remarks())
	}
	for len(j.running) > 0 {
		test := j.running[0]
		j.Judged(test.position, result.Attempt{Status: result.CutOff, Duration: time.Since(test.start)})
	}
	if j.batch != nil && !j.judged[0] && j.inbox.halted.Err() != nil {
		j.returnAll()
	}
	return err
}

func (j *job) overdue() bool {
	return !j.Job.Deadline.IsZero() && !time.Now().Before(j.Job.Deadline)
}

// saveLog keeps this job's part of LastTest.log. The log is a courtesy, and no result depends on it.
func (j *job) saveLog(dir *ctest.Directory) {
	if j.Log == "" {
		return
	}
	if file, err := os.Create(j.Log); err == nil {
		_ = dir.CopyLog(file, j.TreeSize, func(test int) bool { return j.judged[test] && !j.Leases[test] })
		_ = file.Close()
	}
}
