package footprint

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"ctestrun/internal/disk/fingerprint"
)

// largeFile is the size above which we read no file that the test has not read.
const largeFile = 32 << 20

// Files tells the state of paths, and reads each version of a file once. Goroutines may share it.
type Files struct {
	Prints *fingerprint.Cache
	// Unlisted are the names that come and go with a run of ours. A dry run would see them otherwise.
	Unlisted []string

	sums, interpreters sync.Map // of string, by version
}

// sight is a path as lstat has shown it.
type sight struct {
	path string
	info fs.FileInfo // nil after an error
	err  error
}

func see(path string) sight {
	info, err := os.Lstat(path)
	return sight{path, info, err}
}

func (s sight) is(kind fs.FileMode) bool { return s.info != nil && s.info.Mode().Type() == kind }
func (s sight) isFile() bool             { return s.is(0) }
func (s sight) absent() bool {
	return errors.Is(s.err, fs.ErrNotExist) || errors.Is(s.err, syscall.ENOTDIR)
}

// version changes with each write to a file, once it is settled.
type version struct {
	device, inode           uint64
	size, modified, changed int64
}

func (v version) settled() bool { return fingerprint.OldEnough(time.Unix(0, v.changed), time.Now()) }

// State is what the fact's look shows now. Once ctx has ended it may be one that no fact has.
func (f *Files) State(ctx context.Context, fact Fact) string {
	return f.state(ctx, see(fact.Path), fact.Look)
}

func (f *Files) state(ctx context.Context, s sight, look Look) string {
	switch {
	case look == Device:
		return gpus()
	case s.absent():
		return Absent
	case s.err != nil:
		return s.err.Error()
	case s.is(fs.ModeSymlink):
		target, _ := os.Readlink(s.path) // if it has just gone, the next look differs
		return "link to " + target
	case s.is(fs.ModeDir) && look == List:
		return s.info.Mode().String() + " " + f.listing(s.path)
	case s.isFile() && look == Stat && s.info.Size() > largeFile:
		return fmt.Sprint(s.info.Mode(), s.version())
	case s.isFile() && (look == Read || look == Stat):
		return s.info.Mode().String() + " " + f.sum(ctx, s)
	case s.isFile():
		return s.info.Mode().String() + " " + strconv.FormatInt(s.info.Size(), 10)
	}
	return s.info.Mode().String()
}

func (f *Files) sum(ctx context.Context, s sight) string {
	v := s.version()
	if sum, known := f.sums.Load(v); known {
		return sum.(string)
	}
	settled := v.settled()
	sum, err := f.Prints.Digest(ctx, s.path, s.info)
	if err != nil {
		return err.Error()
	}
	if settled {
		f.sums.Store(v, sum)
	}
	return sum
}

func (f *Files) listing(dir string) string {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err.Error()
	}
	hash := sha256.New()
	for _, entry := range entries {
		if !slices.Contains(f.Unlisted, entry.Name()) {
			fmt.Fprint(hash, entry.Name(), "/", uint32(entry.Type()), "/")
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

var gpuDevice = regexp.MustCompile(`^/dev/(nvidia|kfd$|dri(/|$)|dxg$)`)

// gpus names the kernel's GPU drivers and the cards' models. A driver's libraries are inputs like any other.
func gpus() (text string) {
	model := regexp.MustCompile(`(?m)^Model:.*`)
	cards, _ := filepath.Glob("/proc/driver/nvidia/gpus/*/information") // the pattern is sound
	for _, path := range cards {
		card, _ := os.ReadFile(path)
		text += string(model.Find(card))
	}
	others, _ := filepath.Glob("/sys/class/drm/renderD*/device/device")
	for _, path := range append(others, "/proc/driver/nvidia/version", "/sys/module/amdgpu/version", "/proc/sys/kernel/osrelease") {
		line, _ := os.ReadFile(path)
		text += string(line)
	}
	return text
}
