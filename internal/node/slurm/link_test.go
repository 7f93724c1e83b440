package slurm

import (
	"bytes"
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ctestrun/internal/ctest"
	"ctestrun/internal/node"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
)

// fill gives every exported field below v a value: an awkward one, or a zero that a pointer, slice or map holds.
func fill(v reflect.Value, zero bool) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), zero)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), zero)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, zero)
		fill(value, zero)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() && !zero {
			v.Set(reflect.ValueOf(time.Unix(1800000000, 123456789)))
		}
		for _, field := range v.Fields() {
			if field.CanSet() {
				fill(field, zero)
			}
		}
	default:
		if !zero {
			samples := map[reflect.Kind]any{reflect.String: "a\xff\x00\n\r", reflect.Bool: true, reflect.Int: -7, reflect.Int64: 1 << 40, reflect.Uint8: 2, reflect.Uint64: 7, reflect.Float64: 0.1}
			v.Set(reflect.ValueOf(samples[v.Kind()]).Convert(v.Type()))
		}
	}
}

func TestEveryFieldOfAMessageArrives(t *testing.T) {
	messages := []message{{}, {}, {Order: &node.Order{Work: &node.Work{}}}}
	fill(reflect.ValueOf(&messages[0]).Elem(), false)
	fill(reflect.ValueOf(&messages[1]).Elem(), true)
	for _, sent := range messages {
		line, err := sent.line()
		if err != nil || bytes.Count(line, []byte("\n")) != 1 {
			t.Fatalf("line() = %q, %v", line, err)
		}
		got, err := parseLine(line)
		if diff := cmp.Diff(sent, got, cmpopts.IgnoreUnexported(ctest.Test{})); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestALinkSkipsOtherOutputAndRefusesOtherFormats(t *testing.T) {
	line, _ := message{Signal: 15}.line()
	l := newLink(t.Context(), strings.NewReader("Welcome\nno newline"+string(line)+markStem+"2 AAAA\n"), io.Discard)
	if m, err := l.receive(t.Context(), silentBeats); m.Signal != 15 || err != nil {
		t.Errorf("got %+v, %v", m, err)
	}
	if _, err := l.receive(t.Context(), silentBeats); !errors.Is(err, errOtherFormat) {
		t.Errorf("got %v", err)
	}
}

func TestOnlySilenceEndsALink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := io.Pipe()
		defer out.Close()
		alive, release := context.WithTimeout(t.Context(), time.Hour)
		defer release()
		go (&link{out: out}).keepBeating(alive) //nolint:errcheck // it ends with its context
		start := time.Now()
		_, err := newLink(t.Context(), in, io.Discard).receive(t.Context(), silentBeats)
		if silence := time.Since(start) - time.Hour; err == nil || (silence-silentBeats*heartbeat).Abs() > 2*heartbeat {
			t.Errorf("after %s of silence: %v", silence, err)
		}
	})
}

func TestAWorkerOfAnotherVersionIsRefused(t *testing.T) {
	line, _ := message{Greeting: &greeting{Version: "1.1"}}.line()
	r := &Remote{link: newLink(t.Context(), bytes.NewReader(line), io.Discard)}
	if err := r.greet(t.Context(), "1.2"); err == nil || !strings.Contains(err.Error(), "it has ctestrun 1.1") {
		t.Errorf("got %v", err)
	}
}

func TestTimesAreTranslatedBetweenClocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours := time.Now()
		theirs := ours.Add(-time.Hour)
		line, _ := message{Greeting: &greeting{Clock: theirs}}.line()
		r := &Remote{link: newLink(t.Context(), bytes.NewReader(line), io.Discard)}
		if err := r.greet(t.Context(), ""); err != nil {
			t.Fatal(err)
		}
		order := r.forNode(node.Order{Work: &node.Work{Job: ctest.Job{Deadline: ours.Add(time.Minute)}}})
		if got := order.Work.Job.Deadline.Sub(theirs); got != time.Minute+clockSlack {
			t.Errorf("the node's deadline is in %s", got)
		}
		report := r.fromNode(node.Report{Attempt: &result.Attempt{Start: theirs}, Cases: []result.Test{{Attempts: []result.Attempt{{Start: theirs}, {}}}}})
		if cases := report.Cases[0].Attempts; !report.Attempt.Start.Equal(ours) || !cases[0].Start.Equal(ours) || !cases[1].Start.IsZero() {
			t.Errorf("got %+v and %+v", report.Attempt, cases)
		}
	})
}

func TestASuitesEnvironmentIsRebasedOnTheNodes(t *testing.T) {
	coordinator := []string{"TMPDIR=/a", "HOSTNAME=login", "DROPPED=1", "SET=old", "CUDA_VISIBLE_DEVICES=0"}
	suite := []string{"TMPDIR=/a", "HOSTNAME=login", "CUDA_VISIBLE_DEVICES=0", "SET=new", "ADDED=", "CUDA_VISIBLE_DEVICES=0"}
	step := []string{"TMPDIR=/b", "HOSTNAME=login", "DROPPED=1", "SET=old", "CUDA_VISIBLE_DEVICES=0,1", "SLURM_JOB_ID=7", "SLURM_NTASKS=1"}
	got := []string(environ.List(testEnv(step, "n2")).With(environ.List(coordinator).ChangesTo(suite)...))
	want := []string{"ADDED=", "CUDA_VISIBLE_DEVICES=0", "HOSTNAME=n2", "SET=new", "SLURM_JOB_ID=7", "SLURM_OVERLAP=1", "TMPDIR=/b"}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnArraysSiblingsAreNotOurJob(t *testing.T) {
	got := parseState("8 RUNNING 100 n1\n7 RUNNING 200 n[2-3]\n7 PENDING N/A \n", "7")
	if want := (jobState{running: true, end: time.Unix(200, 0), nodes: "n[2-3]"}); got != want {
		t.Errorf("got %+v", got)
	}
}

func FuzzParseLine(f *testing.F) {
	line, _ := message{Report: &node.Report{Text: "text", Attempt: &result.Attempt{}}}.line()
	f.Add(line)
	f.Add([]byte(mark + "lZCAwJk0oA00wKR00000m8CgoKDA")) // the decoder panics on it
	f.Add([]byte("7 RUNNING NONE n1\n"))
	f.Fuzz(func(t *testing.T, line []byte) {
		parseState(string(line), "7")
		if m, err := parseLine(line); err == nil {
			if _, err := m.line(); err != nil {
				t.Error(err)
			}
		}
	})
}
