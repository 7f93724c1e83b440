//go:build unix

package atomicfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestLinksAreFollowedAndPermissionsKept(t *testing.T) {
	dir := t.TempDir()
	link, target := filepath.Join(dir, "link"), filepath.Join(dir, "new", "target")
	must(t, os.Symlink("new/target", link))
	must(t, Write(link, text("first")))
	must(t, os.Chmod(target, 0o600))
	must(t, Write(link, text("second")))
	expectContent(t, target, "second")
	if info, err := os.Stat(target); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}

	unlock, _, err := TryLock(link)
	must(t, err)
	defer unlock()
	if _, ok, _ := TryLock(target); ok {
		t.Error("a link and its target have separate locks")
	}
}

func TestALoopOfLinksIsAnError(t *testing.T) {
	loop := filepath.Join(t.TempDir(), "loop")
	must(t, os.Symlink("loop", loop))
	if err := Write(loop, text("x")); err == nil {
		t.Error("no error")
	}
}

func TestALinkAtATemporaryNameRedirectsNothing(t *testing.T) {
	dir := t.TempDir()
	path, other := filepath.Join(dir, "report.xml"), filepath.Join(t.TempDir(), "other")
	must(t, Write(other, text("untouched")))
	must(t, os.Symlink(other+".new", beside(path, "0.tmp.lock")))
	must(t, os.Symlink(other, beside(path, "1.tmp")))
	must(t, Write(path, text("report")))
	expectContent(t, path, "report")
	expectContent(t, other, "untouched")
	expectAlone(t, other)
}

func TestTheLongestNameCanBeWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x"+strings.Repeat("é", 127))
	must(t, Write(path, text("x")))
	expectAlone(t, path)
}

func TestAPipeIsWrittenDirectly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	if err := Write(path, text("x")); err == nil {
		t.Error("no error without a reader")
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, Write(path, text("through")))
	if got, err := io.ReadAll(reader); string(got) != "through" {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestARedirectedDescriptorIsAddedTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := os.Create(path)
	must(t, err)
	defer log.Close()
	must(t, text("console, ")(log))
	must(t, Write(fmt.Sprintf("/dev/fd/%d", log.Fd()), text("report")))
	must(t, text(", console")(log))
	expectContent(t, path, "console, report, console")
}
