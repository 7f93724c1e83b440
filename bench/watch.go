package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// watch times the way from a save to the first command of the build. The peer is that build, started by hand.
func (b *bench) watch() []scenario {
	count := b.size(10_000)
	s := scenario{input: func(dir string) error { return b.watchedProject(dir, count) }}
	s.peer = contender{name: "cmake --build", timer: func(dir string) (time.Duration, error) {
		return timeSave(dir, func() error { return contender{argv: []string{b.cmake(), "--build", "build"}}.run(dir) })
	}}
	s.rows = []row{{
		name: "watch", work: fmt.Sprintf("From a save to the start of the build, in a tree of %d tests", count),
		ours: contender{timer: b.timeRound},
		note: func(_, ours time.Duration) string { return target("0.3 s", ours < 300*time.Millisecond) },
	}}
	return []scenario{s}
}

func (b *bench) cmake() string { return filepath.Join(filepath.Dir(b.ctest), "cmake") }

// watchedProject has a source for every ten tests, and a build that only leaves a mark.
func (b *bench) watchedProject(dir string, count int) error {
	files := map[string]string{"saved.h": "", "CMakeLists.txt": `cmake_minimum_required(VERSION 3.21)
project(watched NONE)
enable_testing()
add_custom_target(mark ALL COMMAND touch began)
`}
	for i := range count {
		folder := fmt.Sprint("module", i/250)
		if i%250 == 0 {
			files["CMakeLists.txt"] += "add_subdirectory(" + folder + ")\n"
		}
		if i%10 == 0 {
			files[fmt.Sprintf("%s/test_%d.c", folder, i)] = "int main(void) { return 0; }\n"
		}
		files[folder+"/CMakeLists.txt"] += fmt.Sprintf("add_test(NAME test_%d COMMAND /bin/true --case %[1]d)\n", i)
	}
	if err := writeFiles(dir, files); err != nil {
		return err
	}
	return contender{argv: []string{b.cmake(), "-B", "build"}}.run(dir)
}

// timeSave saves a file, and goes by the file system's clock until the mark of the build that follows.
func timeSave(dir string, awaitBuild func() error) (time.Duration, error) {
	mark := filepath.Join(dir, "build", "began")
	saved := time.Now()
	if err := errors.Join(os.RemoveAll(mark), writeFiles(dir, map[string]string{"saved.h": "// " + saved.String()}), awaitBuild()); err != nil {
		return 0, err
	}
	began, err := os.Stat(mark)
	if err != nil {
		return 0, err
	}
	return began.ModTime().Sub(saved), nil
}

func (b *bench) timeRound(dir string) (time.Duration, error) {
	cmd := exec.Command(b.ctestrun, "--ctest", b.ctest, "--test-dir", "build", "--watch")
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, err
	}
	defer func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait() // it ends with the signal's code
	}()
	lines := bufio.NewScanner(out)
	awaitRound := func() error {
		for last := ""; lines.Scan(); last = lines.Text() {
			if !strings.Contains(lines.Text(), "Waiting for an edit") {
				continue
			}
			if strings.TrimSpace(last) != "Passed" {
				return fmt.Errorf("a round ended with %q", last)
			}
			return nil
		}
		return errors.New("ctestrun --watch has ended")
	}
	if err := awaitRound(); err != nil {
		return 0, err
	}
	return timeSave(dir, awaitRound)
}
