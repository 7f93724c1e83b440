//go:build linux

package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

// Two users that no system file needs to know.
const someone, someoneElse = 54321, 54322

// mixedSuite takes a run through shared ctests, a fixture, a sweep and a retry, and ends green.
func mixedSuite() string {
	return `test setup FIXTURES_SETUP=F: (setsid sleep 300 >/dev/null 2>&1 &)
test shaky FIXTURES_REQUIRED=F: cd $NOTES; ! mkdir tried 2>/dev/null
test cleanup FIXTURES_CLEANUP=F
` + padding()
}

// outcomes reads the report, less its padding, as "NAME=OUTCOME ...".
func (t *trial) outcomes() string {
	t.Helper()
	text, err := os.ReadFile(t.report("results.xml"))
	t.must(err)
	report, err := parseReport(text)
	t.must(err)
	var words []string
	for _, testcase := range report.find("testcase") {
		if outcome, _ := testcase.outcome(); !strings.HasPrefix(testcase.attr("name"), paddingPrefix) {
			words = append(words, testcase.attr("name")+"="+outcome)
		}
	}
	return strings.Join(words, " ")
}

// passesMixedSuite checks a whole run, which is to have nothing to complain of.
func (t *trial) passesMixedSuite(cmd *exec.Cmd) {
	t.Helper()
	run := t.start(cmd)
	t.exits(result.ExitOK, run)
	if got := t.outcomes(); got != "setup=passed shaky=flaky cleanup=passed" {
		t.Errorf("the report says %s", got)
	}
	if printed := run.printed(); strings.Contains(printed, "Note") {
		t.Errorf("the run complains:\n%s", printed)
	}
	if left := t.files(t.temp); len(left) > 0 {
		t.Errorf("left in TMPDIR: %v", left)
	}
	t.leavesNoProcess()
}

// share opens the trial to all users, as /tmp is, and returns a copy of ctestrun that they can reach.
func (t *trial) share() string {
	t.Helper()
	t.needRoot()
	for _, dir := range []string{filepath.Dir(t.dir), t.dir} {
		t.must(os.Chmod(dir, 0o755))
	}
	for _, dir := range []string{t.temp, t.reports, t.notes} {
		t.must(os.Chmod(dir, 0o777|fs.ModeSticky))
	}
	program, err := os.ReadFile(testkit.Binary(t))
	t.must(err)
	// While we held the copy open, another test's fork could inherit it and make it too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	path := filepath.Join(t.dir, "ctestrun")
	t.must(os.WriteFile(path, program, 0o755))
	return path
}

func asUser(id uint32, program string, cmd *exec.Cmd) *exec.Cmd {
	cmd.Path, cmd.SysProcAttr = program, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
	return cmd
}

func TestUserWithoutPrivilege(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*trial){
		"own tree":       func(t *trial) { t.must(os.Chown(t.tree, someone, someone)) },
		"another's tree": func(*trial) {},
		"tree that root has tested": func(t *trial) {
			t.must(os.Chown(t.tree, someone, someone))
			t.exits(result.ExitFailed, t.start(t.command("-R", "shaky", "--retries", "0", "--output-junit", "root.xml")))
			t.must(os.Remove(filepath.Join(t.notes, "tried")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t)
			program := tr.share()
			tr.define(mixedSuite())
			prepare(tr)
			tr.passesMixedSuite(asUser(someone, program, tr.command("-j2")))
		})
	}
}

func TestReadOnlyTree(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	tr.define(mixedSuite())
	tr.ownMounts()
	tr.must(syscall.Mount(tr.tree, tr.tree, "", syscall.MS_BIND, ""))
	t.Cleanup(func() { tr.must(syscall.Unmount(tr.tree, syscall.MNT_DETACH)) })
	tr.must(syscall.Mount("", tr.tree, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))

	tr.exits(result.ExitBroken, tr.start(tr.command("--output-junit", "inside.xml")))
	if ran := tr.files(tr.notes); len(ran) > 0 {
		t.Errorf("tests ran although the report cannot be written: %v", ran)
	}
	tr.passesMixedSuite(tr.command("-j2", "--history", tr.report("history.json")))
	if _, err := os.Stat(tr.report("history.json")); err != nil {
		t.Error(err)
	}
}

func TestOlderReportDoesNotOutlastAFullDisk(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	tr.define("test passes")
	tr.ownMounts()
	tr.mountDisk(tr.reports)
	tr.must(os.WriteFile(tr.report("results.xml"), []byte(olderReport), 0o644))
	tr.fill(tr.reports)
	tr.exits(result.ExitBroken, tr.start(tr.command()))
	if left := tr.files(tr.reports); !slices.Equal(left, []string{filler}) {
		t.Errorf("the folder holds %v", left)
	}
}

// asInit makes the command pid 1 of a new namespace, and the only child of the process that is started.
func (t *trial) asInit(cmd *exec.Cmd) *exec.Cmd {
	t.Helper()
	cmd.Path = testkit.Need(t, "unshare")
	unshare := []string{cmd.Path, "--pid", "--fork", "--mount-proc"}
	if out, err := exec.Command(cmd.Path, append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		testkit.Missing(t, "a pid namespace: "+string(out))
	}
	cmd.Args = slices.Concat(unshare, cmd.Args)
	return cmd
}

func TestPidOne(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	tr.define(mixedSuite())
	tr.passesMixedSuite(tr.asInit(tr.command("-j2")))

	// This is `docker stop`. The kernel drops a signal that pid 1 does not handle.
	tr.define("test setup FIXTURES_SETUP=F\ntest slow FIXTURES_REQUIRED=F: cd $NOTES; hang slow\ntest cleanup FIXTURES_CLEANUP=F")
	run := tr.start(tr.asInit(tr.command("--grace", "1m")))
	tr.awaitNote("slow.pid")
	for _, p := range tr.processes() {
		if p.name == "ctestrun" {
			tr.must(p.Signal(syscall.SIGTERM))
		}
	}
	tr.exits(result.ExitSignal+int(syscall.SIGTERM), run)
	if got := tr.outcomes(); got != "setup=passed slow=error cleanup=passed" {
		t.Errorf("the report says %s", got)
	}
}

// The generated directories hold the tests' environment, and decide what runs.
func TestScratchIsPrivate(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	program := tr.share()
	tr.must(os.Chmod(tr.tree, 0o777))
	tr.define("test slow: cd $NOTES; echo yes >began; until [ -e seen ]; do sleep 0.05; done\n" + padding())
	cmd := asUser(someone, "/bin/sh", tr.command("-j2"))
	cmd.Args = append([]string{"sh", "-c", `umask 0; exec "$@"`, "sh", program}, cmd.Args[1:]...)
	run := tr.start(cmd)
	tr.awaitNote("began")

	for _, parent := range []string{tr.temp, filepath.Join(tr.tree, "Testing", "ctestrun")} {
		folders, _ := filepath.Glob(filepath.Join(parent, "ctestrun-*"))
		if len(folders) != 1 {
			t.Fatalf("%s holds the scratch folders %v", parent, folders)
		}
		for _, attempt := range []string{`ls "$0"`, `cd "$0"`, `ln -s / "$0/job9"`} {
			if asUser(someoneElse, "/bin/sh", exec.Command("sh", "-c", attempt, folders[0])).Run() == nil {
				t.Errorf("another user can %s in %s", attempt, folders[0])
			}
		}
	}
	// A run of the other user, which clears away dead folders, spares this one.
	other := []string{"-R", paddingPrefix + "0", "--output-junit", tr.report("other.xml")}
	tr.exits(result.ExitOK, tr.start(asUser(someoneElse, program, tr.command(other...))))
	tr.must(os.WriteFile(filepath.Join(tr.notes, "seen"), nil, 0o644))
	tr.exits(result.ExitOK, run)
}

func TestNoEnvironmentValueIsWritten(t *testing.T) {
	t.Parallel()
	testkit.EachCtest(t, func(t *testing.T, ctest testkit.Ctest) {
		t.Parallel()
		tr := newTrial(t)
		tr.ctest = ctest.Path
		tr.define(strings.ReplaceAll(`test passes ENVIRONMENT=OWN=SECRET: test $OWN = $TOKEN -a $MADE = $TOKEN
test fails ENVIRONMENT=OWN=SECRET ENVIRONMENT_MODIFICATION=MORE=set:SECRET: false
test times-out ENVIRONMENT=OWN=SECRET TIMEOUT=0.1: sleep 300
test lacks-a-file ENVIRONMENT=OWN=SECRET REQUIRED_FILES=/no/such
test lacks-a-folder ENVIRONMENT=OWN=SECRET WORKING_DIRECTORY=/no/such
test kills-ctest ENVIRONMENT=OWN=SECRET: flaky $NOTES/$0; test $(wc -l <$NOTES/$0.runs) = 2 && kill -KILL $PPID
add_test(lacks-a-program /no/such)
add_test(cannot-start /etc/passwd)
set_tests_properties(lacks-a-program cannot-start PROPERTIES ENVIRONMENT "OWN=SECRET;LINES=one\nError: SECRET")
`, "SECRET", tr.secret) + padding())
		tr.must(os.WriteFile(filepath.Join(tr.dir, "ctestrun.yaml"), []byte(`
steps:
  make: {run: 'echo "MADE=$GIVEN" >>"$CTESTRUN_OUTPUT"', env: {GIVEN: '${TOKEN}'}}
suites:
  tree: {test-dir: tree, needs: [make], env: {SUITE: '${TOKEN}'}}
  own: {commands: {fails-too: {run: 'false', env: {OWN: '${TOKEN}'}}}}
`), 0o644))
		tr.exits(result.ExitBroken, tr.start(tr.command("tree", "own", "-j2",
			"--json", tr.report("run.json"), "--html", tr.report("run.html"), "--trace", tr.report("trace.json"))))
		if got := tr.outcomes(); !strings.Contains(got, "passes=passed") || !strings.Contains(got, "fails-too=failed") {
			t.Fatalf("the report says %s", got)
		}
		state := filepath.Join(tr.tree, "Testing", "ctestrun")
		written := []string{filepath.Join(state, "history.json"), filepath.Join(state, "last-run.jsonl")}
		for _, name := range tr.files(tr.reports) {
			written = append(written, tr.report(name))
		}
		for _, path := range written {
			text, err := os.ReadFile(path)
			tr.must(err)
			if i := bytes.Index(text, []byte(tr.secret)); i >= 0 {
				t.Errorf("%s holds the value, after %q", path, text[max(0, i-300):i])
			}
		}
	})
}
