package build

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// separators end the name of a file within an argument, a variable or a program's text.
const separators = "/\\\x00\t\r\n \"'=:;,()<>|&"

// called lists the products that have a name, with or without a version after it.
func (m *model) called(name string) []product {
	for m.products[name] == nil {
		cut := strings.LastIndexAny(name, ".-")
		if cut < 0 || strings.Trim(name[cut+1:], "0123456789") != "" {
			return nil
		}
		name = name[:cut]
	}
	return m.products[name]
}

// productAt has no target if none makes the file.
func (m *model) productAt(path string) product {
	for _, p := range m.called(filepath.Base(path)) {
		if dir := filepath.Dir(path); dir == filepath.Dir(p.path) || sameFile(dir, filepath.Dir(p.path)) {
			return p
		}
	}
	return product{}
}

// meant lists the targets that a name may stand for where it follows the text before. Only its path in the tree
// can mean a target outside the default build: one that tests merely name may be there to fail to compile.
func (m *model) meant(before, name string) (targets []*target) {
	for _, p := range m.called(name) {
		if folder := strings.TrimSuffix(p.inTree, filepath.Base(p.path)); strings.HasSuffix(filepath.ToSlash(before), filepath.Base(m.root)+folder) {
			return []*target{p.target}
		}
		if p.inAll {
			targets = append(targets, p.target)
		}
	}
	return targets
}

// pathsIn lists the parts of an argument or a variable that may be paths.
func pathsIn(word string) []string {
	return append(strings.FieldsFunc(word, func(r rune) bool { return r == '=' || r == ';' || r == filepath.ListSeparator }), word)
}

// named lists the targets whose files an argument or a variable names, for a test that works in dir.
func (m *model) named(word, dir string) (targets []*target) {
	for _, part := range pathsIn(word) {
		if strings.ContainsAny(part, `/\`) {
			path := absolute(dir, part)
			targets = append(targets, m.inFolder[path]...)
			if maker := m.productAt(path).target; maker != nil {
				targets = append(targets, maker)
			}
		}
	}
	for start := 0; start < len(word); {
		end := start + strings.IndexAny(word[start:]+" ", separators)
		// A bare word among others is prose, such as the name of a case.
		prose := strings.Contains(word, " ") && !strings.HasSuffix(word[:start], "/")
		if !prose && !strings.HasPrefix(word[end:], "/") {
			targets = append(targets, m.meant(word[:start], word[start:end])...)
		}
		start = end + 1
	}
	return targets
}

// mentions are the targets that a program names, as it was at one time.
type mentions struct {
	modified time.Time
	targets  []*target
}

// mentioned lists the targets whose files are named in a file, or among the constants of a program or library, as by $<TARGET_FILE:>.
func (m *model) mentioned(path string) []*target {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if known := m.mentions[path]; known.modified.Equal(info.ModTime()) {
		return known.targets
	}
	var targets []*target
	text := constants(path)
	// A bare word is too likely to be chance, unless it is a whole string.
	for word := range bytes.SplitSeq(text, []byte{0}) {
		if m.products[string(word)] != nil {
			targets = append(targets, m.meant("", string(word))...)
		}
	}
	for _, mark := range []string{"/", ".so", ".dylib", ".dll", ".exe"} {
		for at := 0; ; {
			next := bytes.Index(text[at:], []byte(mark))
			if next < 0 {
				break
			}
			at += next + 1
			const longest = 256
			before, after := text[max(0, at-longest):at], text[at:min(len(text), at+longest)]
			start, end := bytes.LastIndexAny(before, separators)+1, bytes.IndexAny(after, separators)
			if end < 0 || after[end] == '/' {
				continue
			}
			if name := string(before[start:]) + string(after[:end]); m.called(name) != nil {
				targets = append(targets, m.meant(string(before[:start]), name)...)
			}
		}
	}
	targets = slices.DeleteFunc(targets, func(t *target) bool { return slices.Contains(t.artifacts, path) })
	m.mentions[path] = mentions{info.ModTime(), targets}
	return targets
}

// constants is the read-only data of an ELF file, and the whole of any other.
func constants(path string) (text []byte) {
	file, err := elf.Open(path)
	if err != nil {
		text, _ = os.ReadFile(path) // what cannot be read cannot be started either
		return append(text, '\n')   // which ends the last name
	}
	defer file.Close()
	if section := file.Section(".rodata"); section != nil {
		text, _ = section.Data()
	}
	return text
}
