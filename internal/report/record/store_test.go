package record

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/result"
)

func TestBacklogOfVersion1Opens(t *testing.T) {
	got, err := Store("testdata").Backlog()
	want := Backlog{
		{Suite: "unit", Name: []byte("bad\xff"), Class: "sub", Due: true, Run: "1.jsonl"},
		{Name: []byte("Case.One"), Parent: "ranks", Run: "1.jsonl"},
		{Name: []byte("theirs"), Due: true, Logged: true},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestOldFailuresStayDueWithoutTheirRecords(t *testing.T) {
	const runs = keptRuns + 3
	store := Store(t.TempDir())
	for i := range runs {
		failed := result.Test{Name: fmt.Sprint("test", i), Attempts: []result.Attempt{{Status: result.Failed}}}
		if err := store.Add(t.Context(), &result.Run{Start: time.Unix(int64(i), 0), Tests: []result.Test{failed}}, Scope{}, nil); err != nil {
			t.Fatal(err)
		}
	}
	backlog, err := store.Backlog()
	if err != nil || len(backlog) != runs {
		t.Fatalf("%d failures, %v", len(backlog), err)
	}
	for i, f := range backlog {
		if !f.Due || (f.Run != "") != (i >= runs-keptRuns) {
			t.Errorf("failure %d is %+v", i, f)
		}
	}
	if run, err := Read(store.Kept(backlog[runs-1].Run)); err != nil || run.Tests[0].Name != string(backlog[runs-1].Name) {
		t.Errorf("the latest record is %+v, %v", run, err)
	}
	if files, _ := os.ReadDir(string(store) + "/failures"); len(files) != keptRuns {
		t.Errorf("%d records are kept", len(files))
	}
}
