package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestKillingTheOwnerEndsItsJobs(t *testing.T) {
	w := newWitness(t)
	argv := playing(append([]string{"ctestrun"}, playing("parent", "sleep")...)...)
	owner := exec.Command(argv[0], argv[1:]...)
	owner.Stdout = w.w
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	w.w.Close()
	w.pid()
	if err := owner.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	w.expectAllGone()
	_ = owner.Wait()
}

func TestArgumentsOfABatchFileStayText(t *testing.T) {
	script := filepath.Join(t.TempDir(), "a tool.bat")
	if err := os.WriteFile(script, []byte("@\""+playing()[0]+"\" play echo %*\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p, w := start(t, []string{script, "a&b", "c"})
	w.expect(`["a&b" "c"]`)
	p.Wait()
	if _, err := keeperFor(t).Start(Spec{Argv: []string{script, "%PATH%"}}); err == nil {
		t.Error("an argument that cmd.exe would expand was accepted")
	}
}
