package stack

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"ctestrun/internal/proc"
)

// The time for naming the frames of one test, and of all that a Reader sees.
const (
	PictureTime = 15 * time.Second
	totalTime   = 30 * time.Second
)

var errNoTime = errors.New("there was no time left to read its stacks")

// Reader names frames, within a bounded time however many tests hang. Goroutines may share it.
type Reader struct {
	once  sync.Once
	slots chan struct{}

	mu    sync.Mutex
	spent time.Duration
}

// Read describes a picture as well as the chosen tool can before ctx ends.
func (r *Reader) Read(ctx context.Context, keeper *proc.Keeper, choice string, picture Picture) Description {
	r.once.Do(func() { r.slots = make(chan struct{}, runtime.GOMAXPROCS(0)) })
	limit := PictureTime
	if _, bounded := ctx.Deadline(); !bounded {
		limit = min(limit, r.charge(0))
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	tool := findTool(choice)
	var reading sync.WaitGroup
	for _, p := range picture {
		if tool == nil {
			p.trouble = errors.New(InstallHint)
		} else if p.core != nil {
			reading.Go(func() { p.trouble = r.name(ctx, keeper, tool, p) })
		}
	}
	reading.Wait()
	return picture.describe()
}

// charge returns the time that is left.
func (r *Reader) charge(spent time.Duration) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent += spent
	return totalTime - r.spent
}

func (r *Reader) name(ctx context.Context, keeper *proc.Keeper, tool *tool, p *process) error {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return errNoTime
	}
	began := time.Now()
	output, err := tool.run(ctx, keeper, p)
	r.charge(time.Since(began) / time.Duration(cap(r.slots)))
	frames := tool.parse(output)
	for _, t := range p.threads {
		t.frames = frames[t.id]
	}
	switch {
	case ctx.Err() != nil:
		return errNoTime
	case err == nil && len(frames) == 0:
		return fmt.Errorf("%s found no frames", tool.name)
	}
	return err
}
