package node

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"ctestrun/internal/cache/tracer"
	"ctestrun/internal/command"
	"ctestrun/internal/command/check"
	"ctestrun/internal/ctest"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

const (
	tickEvery = 100 * time.Millisecond
	// lastWords is how long ctest gets to report a test that was killed.
	// A child that holds the test's output open would keep it waiting for ever.
	lastWords = 300 * time.Millisecond
	// ctestErrors is ctest's exit code when tests failed.
	ctestErrors = 8
)

// job is one serial ctest, and so whatever runs below it belongs to one known test at a time.
type job struct {
	Work
	node   *Local
	id     int
	path   string
	orders chan Order

	dir     *ctest.Directory
	stream  *ctest.Stream
	pipe    *pipe
	process *proc.Process
	began   time.Time // its first test
	log     *bufio.Writer
	batch   *batchJob
	tracer  *tracer.Tracer
	// earlier is taken before ctest starts, since a quick test may be over before we hear of it.
	earlier check.Earlier

	// current is the test between its announcement and its result. latest is its position, and runs counts its repetitions.
	current      *attempt
	latest, runs int

	// alarm rings at the running test's limit.
	alarm *time.Timer
	// explaining counts the stacks that are being read, which may go on until patience ends. So may the reading of inputs.
	explaining   sync.WaitGroup
	patience     context.Context
	losePatience context.CancelFunc
	hung         bool // there have been some
	// unexplained holds the positions of failures that need their exit code.
	unexplained map[int]bool
	// kills is the machine's count of kills for memory before the job began, and killed holds the positions of its own.
	kills  int64
	killed []int
	// attached says that ctest would be slow to end by itself, which a recall spares it.
	attached bool

	recalled bool
	cutOff   string // why the running test is being ended
	// failure is set once ctest has a reason to exit with an error, and dismissed once we have ended it.
	failure, dismissed bool
}

func newJob(n *Local, id int, work Work) *job {
	j := &job{Work: work, node: n, id: id, path: filepath.Join(n.Scratch, "job"+strconv.Itoa(id)), orders: make(chan Order, 8), latest: -1}
	j.alarm, j.unexplained = time.NewTimer(math.MaxInt64), map[int]bool{}
	j.patience, j.losePatience = context.WithCancel(context.Background())
	if j.Stacks != "" {
		j.Job.Slack = slack
	}
	return j
}

// post never waits. A job gets each kind of order once or twice.
func (j *job) post(order Order) {
	if order.Kind == Terminate || order.Kind == Kill {
		time.AfterFunc(order.Grace, j.losePatience)
	}
	select {
	case j.orders <- order:
	default:
	}
}

func (j *job) report(r Report) {
	r.Job = j.id
	j.node.Reports <- r
}

// run returns what broke, if anything did. The tests that it leaves without a result are the runner's to hand out again.
func (j *job) run() (err error) {
	if err := j.start(); err != nil || j.process == nil {
		return j.unlessRemoved(err)
	}
	defer j.losePatience()
	defer j.explaining.Wait()
	defer j.pipe.close()
	defer j.flushLog()
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case chunk := <-j.pipe.chunks:
			_, _ = j.stream.Write(chunk) // it never fails
		case order := <-j.orders:
			j.obey(order)
		case <-ticker.C:
			j.measure()
			j.answerCommand()
		case <-j.alarm.C:
			j.expire()
		case <-j.process.Done():
			j.pipe.catchUp(j.stream)
			j.explainExits()
			j.explainKills()
			if err = j.account(j.process.Wait()); err == nil && j.hung {
				j.report(Report{Kind: Vacated}) // other tests need not wait for the stacks
			}
			return err
		}
		if j.turnIsOver() || j.attached {
			j.recall()
		}
	}
}

// unlessRemoved drops an error that came of a test emptying the temporary folder.
func (j *job) unlessRemoved(err error) error {
	if errors.Is(err, os.ErrNotExist) || j.dir != nil && !j.recalled && !j.dir.CloseGate() {
		if _, missing := os.Stat(j.Job.Program); missing == nil {
			return nil
		}
	}
	return err
}

// start leaves the job without a process if it was called off first.
func (j *job) start() (err error) {
	if err := os.MkdirAll(j.path, 0o700); err != nil {
		return err
	}
	if err := j.defineOwnTests(); err != nil {
		return err
	}
	start := j.node.Keeper.Start
	if j.Trace {
		j.Job.Cue, start = j.cue(), j.startTraced
	}
	if j.dir, err = j.Job.Write(j.path); err != nil || len(j.orders) > 0 {
		return err
	}
	if j.pipe, err = openPipe(); err != nil {
		return err
	}
	j.stream, j.log = j.dir.Stream(j), bufio.NewWriterSize(logFile(j.Log), 64<<10)
	j.kills = j.node.Memory.Kills()
	j.process, err = start(proc.Spec{
		Argv: j.dir.Command(time.Now()), Dir: j.path, Env: j.dir.Environment(), Stdout: j.pipe.input, Stderr: j.pipe.input, CPUs: j.CPUs,
	})
	if err != nil {
		j.pipe.close()
		return fmt.Errorf("cannot start ctest: %w", err)
	}
	return nil
}

func (j *job) defineOwnTests() (err error) {
	if j.Batch {
		if j.batch, err = newBatchJob(j); err != nil {
			return err
		}
	}
	if err := j.isolateCases(); err != nil {
		return err
	}
	j.wrapTests()
	j.earlier = check.Earlier{}
	for i, rules := range j.Rules {
		if rules.Checks != nil {
			j.earlier.Survey(*rules.Checks, j.Job.Tests[i].Dir)
		}
		if rules.Command != nil {
			test, err := command.Prepare(*rules.Command, j.node.Self, j.testPath(i), cmp.Or(j.Artifacts, j.path))
			if err != nil {
				return err
			}
			test.Properties = append(test.Properties, j.Job.Tests[i].Properties...)
			j.Job.Tests[i] = test
		}
		if rules.Watch {
			j.watchForCrash(i)
		}
	}
	return nil
}

func (j *job) testPath(test int) string { return filepath.Join(j.path, "test"+strconv.Itoa(test)) }

// turnIsOver reports whether ctest is to start nothing after the running test. That is also
// so if the test may time out, since what it leaves must be gone before the next one starts.
func (j *job) turnIsOver() bool {
	const notice = 250 * time.Millisecond
	if j.recalled || j.current == nil || j.latest == len(j.Job.Tests)-1 && j.Job.Options.Repeat == "" {
		return false
	}
	limit, limited := j.Job.Tests[j.latest].SoonestTimeout()
	return time.Since(j.began) > j.Turn || limited && time.Since(j.current.start) > limit/2-notice
}

func (j *job) obey(order Order) {
	j.recall()
	switch order.Kind {
	case Terminate:
		if order.Grace > 0 {
			j.takeStacks(order.Grace)
		}
		j.cutOff = order.Why
		j.process.TerminateChildren()
		j.dismissIfIdle()
	case Kill:
		j.cutOff, j.dismissed = order.Why, true
		j.process.KillChildren()
		time.AfterFunc(lastWords, j.process.KillAlone)
	default:
	}
}

// recall hands back the tests that ctest has not started. It announces a test before
// it looks at the gate, so by catching up we see each one that got through.
func (j *job) recall() {
	if j.recalled {
		return
	}
	j.dir.CloseGate()
	j.pipe.catchUp(j.stream)
	j.recalled = true
	var waiting []int
	for test := j.latest + 1; test < len(j.Job.Tests) && j.batch == nil; test++ {
		waiting = append(waiting, test)
	}
	j.report(Report{Kind: Returned, Tests: waiting})
	j.dismissIfIdle()
}

// dismissIfIdle spares ctest the walk through tests that it can only pass over, unless it has exit codes to tell.
func (j *job) dismissIfIdle() {
	if j.recalled && j.current == nil && (len(j.unexplained) == 0 || j.cutOff != "") {
		j.dismissed = true
		j.process.KillAlone()
	}
}

// account gives a result to the test that ctest left running, and says whether ctest itself broke.
func (j *job) account(exit proc.Exit) (err error) {
	switch {
	case j.dismissed || j.cutOff != "":
	case exit.Signal != 0 && j.diedForMemory(exit.String()):
		err = errors.New("ctest was " + killedForMemory)
	case exit.Signal != 0:
		err = fmt.Errorf("ctest failed in a way that no test explains (%s)", exit)
	case j.current != nil && !j.current.launched && j.runs > 0:
		j.Judged(j.stream.NotRun())
	case j.current != nil:
		err = errors.New("ctest exited before it had finished")
	case !exit.Success() && (exit.Code != ctestErrors || !j.failure):
		err = j.unlessRemoved(fmt.Errorf("ctest failed in a way that no test explains (%s)", exit))
	}
	if err != nil {
		j.process.Kill() // nobody else will end the test that it left running
		j.cutOff = "ctest died while the test was running"
		err = fmt.Errorf("%w\n%s", err, j.stream.Remarks())
	}
	if j.current != nil {
		j.Judged(result.Attempt{Status: result.CutOff, Duration: time.Since(j.current.start)})
	}
	return err
}

func (j *job) flushLog() {
	if err := j.log.Flush(); err != nil {
		j.report(Report{Kind: Remarked, Text: "LastTest.log will be incomplete: " + errors.Unwrap(err).Error() + " in " + filepath.Dir(filepath.Dir(j.Log))})
	}
}

// logFile is a job's part of LastTest.log. It is open only during a write, since descriptors may be scarce.
type logFile string

func (path logFile) Write(text []byte) (int, error) {
	if path == "" {
		return io.Discard.Write(text)
	}
	file, err := os.OpenFile(string(path), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Write(text)
}
