package main

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"ctestrun/internal/cli"
)

// shared returns the files that are the same on every system.
func shared(version string) ([]file, error) {
	root := cli.Root(version)
	root.Short, root.DisableAutoGenTag = "run a CMake project's tests through ctest", true

	var bash, zsh, fish, powershell bytes.Buffer
	err := errors.Join(
		root.GenBashCompletionV2(&bash, true),
		root.GenZshCompletion(&zsh),
		root.GenFishCompletion(&fish, true),
		root.GenPowerShellCompletionWithDesc(&powershell),
	)
	completions := []file{
		{"share/bash-completion/completions/ctestrun", 0o644, bash.Bytes()},
		{"share/zsh/site-functions/_ctestrun", 0o644, zsh.Bytes()},
		{"share/fish/vendor_completions.d/ctestrun.fish", 0o644, fish.Bytes()},
		{"share/ctestrun/completion.ps1", 0o644, powershell.Bytes()},
	}
	pages, pagesErr := manualPages(root, version)
	docs, docsErr := documents()
	return slices.Concat(completions, pages, docs), errors.Join(err, pagesErr, docsErr)
}

// manualPages returns a page for cmd and for each command below it.
func manualPages(cmd *cobra.Command, version string) ([]file, error) {
	// cobra shows a flag's default after the equals sign. Where there is none, show what to write there.
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.DefValue = cmp.Or(flag.DefValue, strings.Replace(flag.Value.Type(), "stringArray", "VALUE", 1))
	})
	var page bytes.Buffer
	header := doc.GenManHeader{Section: "1", Source: "ctestrun " + version, Manual: "ctestrun manual"}
	if err := doc.GenMan(cmd, &header, &page); err != nil {
		return nil, err
	}
	name := strings.ReplaceAll(cmd.CommandPath(), " ", "-")
	pages := []file{{"share/man/man1/" + name + ".1", 0o644, page.Bytes()}}
	for _, sub := range cmd.Commands() {
		if !sub.IsAvailableCommand() {
			continue
		}
		more, err := manualPages(sub, version)
		if err != nil {
			return nil, err
		}
		pages = append(pages, more...)
	}
	return pages, nil
}

// documents returns the README, the changelog, the docs and the example configs.
func documents() ([]file, error) {
	checkout := os.DirFS(".")
	var files []file
	for _, pattern := range []string{"*.md", "docs", "configs"} {
		tops, err := fs.Glob(checkout, pattern)
		if err != nil {
			return nil, err
		}
		for _, top := range tops {
			err := fs.WalkDir(checkout, top, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				data, err := fs.ReadFile(checkout, name)
				files = append(files, file{"share/doc/ctestrun/" + name, 0o644, data})
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
