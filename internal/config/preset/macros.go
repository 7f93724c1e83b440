package preset

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"ctestrun/internal/proc/environ"
)

// maxExpansion is far beyond what an environment can hold. Variables that
// each use the last one twice would otherwise fill the memory.
const maxExpansion = 1 << 20

var errVendor = errors.New("it uses a $vendor{} macro, which only that vendor's tool can expand")

// macros expands the text of one preset, or of one file's includes. The first
// error stays in err, and makes the results meaningless.
type macros struct {
	builtin   map[string]string
	parentEnv environ.List
	env       map[string]*string
	expanded  map[string]*string // nil while a variable is being expanded
	err       error
}

func (c *catalog) fileMacros(file string) *macros {
	dir := c.source.Dir
	return &macros{parentEnv: c.source.Env, expanded: map[string]*string{}, builtin: map[string]string{
		"sourceDir":       filepath.ToSlash(dir),
		"sourceParentDir": filepath.ToSlash(filepath.Dir(dir)),
		"sourceDirName":   filepath.Base(dir),
		"fileDir":         filepath.ToSlash(filepath.Dir(file)),
		"dollar":          "$",
		"hostSystemName":  strings.ToUpper(runtime.GOOS[:1]) + runtime.GOOS[1:],
		"pathListSep":     string(os.PathListSeparator),
	}}
}

func (c *catalog) newMacros(preset *common, generator string, env map[string]*string) *macros {
	m := c.fileMacros(preset.file)
	m.builtin["presetName"], m.builtin["generator"], m.env = preset.Name, generator, env
	return m
}

var namespaces = [...]string{"{", "env{", "penv{", "vendor{"}

func (m *macros) expand(text string) string {
	var out strings.Builder
	for m.err == nil {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			break
		}
		// Read on while a macro may be starting. The byte that rules it out is
		// plain text, even if it is another $.
		length, opened := 0, false
		for possible := true; possible && !opened && length < len(after); {
			length++
			opened = slices.Contains(namespaces[:], after[:length])
			possible = slices.ContainsFunc(namespaces[:], func(n string) bool { return strings.HasPrefix(n, after[:length]) })
		}
		if !opened {
			out.WriteString("$" + after[:length])
			text = after[length:]
			continue
		}
		name, rest, closed := strings.Cut(after[length:], "}")
		if !closed {
			m.fail(fmt.Errorf("macro $%s has no closing }", after))
		}
		out.WriteString(m.value(after[:length-1], name))
		if out.Len() > maxExpansion {
			m.fail(errors.New("macros expand to more than 1 MiB"))
		}
		text = rest
	}
	return out.String()
}

func (m *macros) value(namespace, name string) string {
	value, known := m.builtin[name]
	switch {
	case namespace == "vendor":
		m.fail(errVendor)
	case namespace == "" && known:
		return value
	case namespace == "" || name == "":
		m.fail(fmt.Errorf("unknown macro $%s{%s}", namespace, name))
	case namespace == "env" && m.env[name] != nil:
		return m.variable(name)
	default:
		return m.parentEnv.Get(name)
	}
	return ""
}

// variable returns the expanded value of one that the preset sets.
func (m *macros) variable(name string) string {
	value, begun := m.expanded[name]
	if !begun {
		m.expanded[name] = nil
		value = new(m.expand(*m.env[name]))
		m.expanded[name] = value
	}
	if value == nil {
		m.fail(fmt.Errorf("$env{%s} refers to itself; $penv{%[1]s} is the value from outside the preset", name))
		return ""
	}
	return *value
}

func (m *macros) fail(err error) { m.err = cmp.Or(m.err, err) }
