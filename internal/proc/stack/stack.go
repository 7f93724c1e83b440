// Package stack finds out where a test hangs or has crashed.
//
// Many systems let only an ancestor look into a process, and no debugger is one. So we copy the registers and stacks ourselves,
// which takes milliseconds, and a debugger names the frames in that copy while the test is being ended.
package stack

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Picture is some processes at one moment, parents first.
type Picture []*process

type process struct {
	pid           int
	name, program string
	rank          string // in a parallel job
	// fate says why a crashed process died.
	fate     string
	threads  []*thread
	unseen   int // further threads
	mappings []mapping
	// core is a core file with just enough to unwind the threads. Without one, trouble says why.
	core    []byte
	trouble error
	files   map[string]bool // whether each exists
}

type thread struct {
	id   int
	name string
	// state is what the kernel says of it, such as "sleeping in futex_wait".
	state  string
	frames []frame
}

type frame struct {
	address        uint64
	function, file string
	line           int
}

// mapping is a part of a process's memory.
type mapping struct {
	start, end, offset uint64
	path               string
}

// Name is that of one of the processes.
func (picture Picture) Name(pid int) string {
	if at := slices.IndexFunc(picture, func(p *process) bool { return p.pid == pid }); at >= 0 {
		return picture[at].name
	}
	return "a child"
}

// mappingAt is -1 for an address that leads nowhere.
func (p *process) mappingAt(address uint64) int {
	return slices.IndexFunc(p.mappings, func(m mapping) bool { return m.start <= address && address < m.end })
}

// moduleAt gives the file that holds an address, and how far that is from where the file was loaded.
func (p *process) moduleAt(address uint64) (path string, offset uint64) {
	at := p.mappingAt(address)
	if at < 0 || p.mappings[at].path == "" {
		return "", address
	}
	first := slices.IndexFunc(p.mappings, func(m mapping) bool { return m.path == p.mappings[at].path })
	return p.mappings[at].path, address - p.mappings[first].start
}

// isOwn tells the project's frames from those of the system, the language and the test framework.
// Their code was built in a CMake tree, or their source is at hand.
func (p *process) isOwn(f frame) bool {
	foreign := []string{"std::", "__", "_start", "testing::", "Catch::", "doctest::", "boost::"}
	if startsWithAny(shortName(f.function), foreign) || strings.HasPrefix(f.file, "/usr/include/") || strings.Contains(f.file, "/include/c++/") {
		return false
	}
	module, _ := p.moduleAt(f.address)
	for dir := filepath.Dir(module); len(dir) > 1; dir = filepath.Dir(dir) {
		if p.exists(dir+"/CMakeCache.txt") || p.exists(dir+"/CTestTestfile.cmake") {
			return true
		}
	}
	return filepath.IsAbs(f.file) && p.exists(f.file)
}

func (p *process) exists(path string) bool {
	if _, known := p.files[path]; !known {
		_, err := os.Stat(path)
		p.files[path] = err == nil
	}
	return p.files[path]
}

func startsWithAny(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// shortName is a C++ function's name without its return type, template arguments and parameters.
func shortName(function string) string {
	function = strings.ReplaceAll(function, "(anonymous namespace)::", "")
	var name []byte
	for i, depth := 0, 0; i < len(function); i++ {
		switch c := function[i]; {
		case depth == 0 && strings.HasSuffix(string(name), "::operator"), string(name) == "operator":
			symbol, _, _ := strings.Cut(function[i+1:], "(")
			return string(name) + function[i:i+1] + strings.TrimSpace(symbol)
		case c == '<', c == '(', c == '[':
			depth++
		case c == '>', c == ')', c == ']':
			depth--
		case depth > 0:
		case c != ' ':
			name = append(name, c)
		case i > 0 && function[i-1] == ')', strings.HasPrefix(function[i:], " ["):
			return string(name)
		default:
			name = name[:0]
		}
	}
	return string(name)
}
