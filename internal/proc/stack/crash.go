package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"ctestrun/internal/proc"
	"ctestrun/internal/result/phrase"
)

// WatchCommand is the hidden subcommand that calls Reproduce.
const WatchCommand = "__crash"

// A crash that comes only now and then gets several runs, if they are quick.
const (
	mostRuns  = 5
	QuickRuns = 2 * time.Second
)

// WatchArgs is what goes before a command for Reproduce to run it, and to leave its finding in a file.
func WatchArgs(self, choice, file string) []string { return []string{self, WatchCommand, choice, file} }

// Reproduce takes the arguments that follow WatchCommand.
func Reproduce(ctx context.Context, args []string) error {
	choice, file, argv := args[0], args[1], args[2:]
	var picture Picture
	var err error
	runs := 0
	for began := time.Now(); picture == nil && err == nil && runs < mostRuns && time.Since(began) < QuickRuns; runs++ {
		picture, err = Watch(argv)
	}
	found := Description{Text: fmt.Sprintf("no stack: it did not crash in %s under a debugger\n", phrase.Count(runs, "more run"))}
	if err != nil {
		found.Text = fmt.Sprintf("no stack: %v\n", err)
	} else if picture != nil {
		// Only now, since a keeper would reap what we trace.
		keeper, err := proc.NewKeeper()
		if err != nil {
			return err
		}
		found = new(Reader).Read(ctx, keeper, choice, picture)
	}
	text, _ := json.Marshal(found) // strings always encode
	return os.WriteFile(file, text, 0o600)
}

// ReadWatched returns what Reproduce has found, which is nothing if it did not get that far.
func ReadWatched(file string) (found Description) {
	text, _ := os.ReadFile(file)
	_ = json.Unmarshal(text, &found)
	return found
}
