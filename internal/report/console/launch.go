package console

import (
	"runtime"
	"strings"

	"ctestrun/internal/result"
)

// Describe says how a test is started, in the lines that `ctest -V` has for that. They are safe to print.
func Describe(l *result.Launch) []string {
	command := strings.ReplaceAll(l.Argv[0], " ", `\ `)
	for _, arg := range l.Argv[1:] {
		command += ` "` + arg + `"`
	}
	lines := []string{"Test command: " + command, "Working Directory: " + l.Dir}
	if len(l.Env)+len(l.Unset) > 0 {
		lines = append(lines, "Environment variables: ")
	}
	for _, v := range l.Env {
		lines = append(lines, " "+assignment(v, func(text string) string { return text }, "${", "}"))
	}
	for _, name := range l.Unset {
		lines = append(lines, " "+name+" is unset")
	}
	for i := range lines {
		lines[i] = Printable(lines[i])
	}
	return lines
}

// assignment is NAME=VALUE, with the name of each inherited variable between before and after.
func assignment(v result.Variable, quote func(string) string, before, after string) string {
	text := quote(v.Name) + "="
	for _, piece := range v.Value {
		if piece.Inherited {
			text += before + piece.Text + after
		} else {
			text += quote(piece.Text)
		}
	}
	return text
}

// byHand is a line that starts the test in a shell of its own, so that the user's keeps its folder and variables.
func byHand(l *result.Launch) string {
	if runtime.GOOS == "windows" {
		return byHandInCmd(l)
	}
	var words []string
	for _, name := range l.Unset {
		words = append(words, "-u", quotePOSIX(name))
	}
	for _, v := range l.Env {
		words = append(words, assignment(v, quotePOSIX, `"$`, `"`))
	}
	if len(words) > 0 && strings.Contains(l.Argv[0], "=") {
		words = append(words, `sh -c 'exec "$0" "$@"'`) // env would take the program for one more variable
	}
	command := CommandLine(l.Argv...)
	if len(words) > 0 {
		command = "env " + strings.Join(words, " ") + " " + command
	}
	return "(cd " + quotePOSIX(l.Dir) + " && " + command + ")"
}

func byHandInCmd(l *result.Launch) string {
	commands := []string{"cd /d " + quoteWindows(l.Dir)}
	for _, name := range l.Unset {
		commands = append(commands, `set "`+Printable(name)+`="`)
	}
	for _, v := range l.Env {
		commands = append(commands, `set "`+assignment(v, Printable, "%", "%")+`"`)
	}
	return `cmd /c "` + strings.Join(append(commands, CommandLine(l.Argv...)), " && ") + `"`
}
