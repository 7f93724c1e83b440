package ctest

import (
	"bytes"
	"context"
	"os"
	"time"

	"ctestrun/internal/result"
)

// Answer is ctest's verdict on a test that was run to learn something, with all of its output.
type Answer = result.Attempt

// Ask has ctest run one test that has a time limit, outside any run.
func (t *Tree) Ask(ctx context.Context, test Test) (Answer, error) {
	path, err := t.Program.privateDir()
	if err != nil {
		return Answer{}, err
	}
	defer os.RemoveAll(path)
	site := t.Site
	site.Coverage, site.Instrumented = nil, false
	options := Options{BuildConfig: t.Options.BuildConfig, DebugMode: t.Options.DebugMode}
	dir, err := Job{Program: t.Program.Path, Site: site, Env: t.Program.Env, Options: options, Tests: []Test{test}}.Write(path)
	if err != nil {
		return Answer{}, err
	}
	// A child that holds the output open keeps some releases of ctest waiting.
	limited, release := context.WithTimeout(ctx, test.Timeout+5*time.Second)
	defer release()
	out, _ := t.Program.call(limited, path, dir.Environment(), dir.Command(time.Now())...) // it fails with its test
	heard := answerer{answer: Answer{Status: result.Error, Message: "ctest gave no verdict"}}
	_, _ = dir.Stream(&heard).Write(out.stdout)
	heard.answer.Output = heard.output.String()
	return heard.answer, context.Cause(ctx)
}

// answerer implements Listener.
type answerer struct {
	output bytes.Buffer
	answer Answer
}

func (*answerer) Announced(int)           {}
func (*answerer) Launched()               {}
func (*answerer) PassedOver()             {}
func (a *answerer) Printed(text []byte)   { a.output.Write(text) }
func (a *answerer) Judged(verdict Answer) { a.answer = verdict }
