package console

import (
	"cmp"
	"runtime"
	"strings"

	"ctestrun/internal/result"
)

// Describe says how a test is started, in the lines that `ctest -V` has for that. They are safe to print.
func Describe(l *result.Launch) []string {
	command := strings.ReplaceAll(plainly(l.Argv[0]), " ", `\ `)
	for _, arg := range l.Argv[1:] {
		command += ` "` + plainly(arg) + `"`
	}
	lines := []string{"Test command: " + command, "Working Directory: " + l.Dir}
	if len(l.Env)+len(l.Unset) > 0 {
		lines = append(lines, "Environment variables: ")
	}
	for _, v := range l.Env {
		lines = append(lines, " "+v.Name+"="+plainly(v.Value))
	}
	for _, name := range l.Unset {
		lines = append(lines, " "+name+" is unset")
	}
	for i := range lines {
		lines[i] = Printable(lines[i])
	}
	return lines
}

// spell writes a word with the name of each inherited variable between before and after.
func spell(word result.Word, quote func(string) string, before, after string) (text string) {
	for _, piece := range word {
		if piece.Inherited {
			text += before + piece.Text + after
		} else {
			text += quote(piece.Text)
		}
	}
	return text
}

func plainly(word result.Word) string {
	return spell(word, func(text string) string { return text }, "${", "}")
}

func spellCommand(argv []result.Word, quote func(string) string, before, after string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = cmp.Or(spell(word, quote, before, after), quote(""))
	}
	return strings.Join(words, " ")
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
		words = append(words, quotePOSIX(v.Name)+"="+spell(v.Value, quotePOSIX, `"$`, `"`))
	}
	if len(words) > 0 && strings.Contains(plainly(l.Argv[0]), "=") {
		words = append(words, `sh -c 'exec "$0" "$@"'`) // env would take the program for one more variable
	}
	command := spellCommand(l.Argv, quotePOSIX, `"$`, `"`)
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
		commands = append(commands, `set "`+Printable(v.Name)+"="+spell(v.Value, Printable, "%", "%")+`"`)
	}
	return `cmd /c "` + strings.Join(append(commands, spellCommand(l.Argv, quoteWindows, "%", "%")), " && ") + `"`
}
