package watch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const (
	// settling is how long a file must be left alone before it is looked at. A save is several writes, and a checkout hundreds.
	settling = 50 * time.Millisecond
	// refilling is the same for a file that has become empty or has gone, as it does in the middle of many a save.
	refilling = 250 * time.Millisecond
	// restless is when a file is looked at although it never comes to rest.
	restless = 500 * time.Millisecond
	// pollInterval is the least time between surveys where the system reports nothing.
	pollInterval = 500 * time.Millisecond
	// coarsestTick is that of the slowest file system's clock. Within it, a write may leave a file's time as it was.
	coarsestTick = 2 * time.Second
)

// change is a write to a file, or its coming or going.
type change struct {
	path             string
	created, removed bool
	// same says that the content is as it was.
	same bool
}

// index knows the content of an area's files, and finds what changes.
type index struct {
	*survey
	notifier *notifier // nil if we poll
	note     func(text string)

	known map[string]stamp
	// unread are known files whose sums are yet to be taken. That is left for later, so that the first build need not wait.
	unread   []string
	suspects map[string]suspicion
	// stale says that a survey is due, which is put off until rested so that surveys cannot take all our time.
	stale  bool
	rested time.Time
}

// suspicion is the time of a path's first and last event.
type suspicion struct{ first, last time.Time }

func newIndex(wake chan<- struct{}, note func(string)) *index {
	x := &index{survey: new(area).survey(nil), note: note, known: map[string]stamp{}, suspects: map[string]suspicion{}}
	var err error
	if x.notifier, err = newNotifier(wake); err != nil {
		x.poll(err)
	}
	return x
}

func (x *index) close() {
	if x.notifier != nil {
		x.notifier.close()
		x.notifier = nil
	}
}

// poll gives all watches back, which other programs then have need of too.
func (x *index) poll(err error) {
	why := fmt.Sprintf("the system cannot report changes (%v)", err)
	if linux := runtime.GOOS == "linux"; linux && errors.Is(err, syscall.ENOSPC) {
		why = "the system's limit on watched folders is reached (sysctl fs.inotify.max_user_watches)"
	} else if linux && errors.Is(err, syscall.EMFILE) {
		why = "the system's limit on watching programs is reached (sysctl fs.inotify.max_user_instances)"
	}
	x.note(why + ", so the files are polled, which is slower")
	x.close()
}

// cover moves on to another area. Of the files that this brings into view, those written after since count as changed.
func (x *index) cover(a *area, since time.Time) {
	x.resurvey(a, func(found stamp) bool { return found.modified >= since.UnixNano() && !since.IsZero() })
}

func (x *index) resurvey(a *area, isNews func(stamp) bool) {
	began, before := time.Now(), x.folders
	// A folder that was moved keeps its watch, under the old name.
	for dir := range before {
		if x.notifier != nil && !isFolder(dir) {
			x.notifier.remove(dir)
		}
	}
	x.survey = a.survey(func(dir string) {
		if x.notifier == nil {
			return
		}
		if err := x.notifier.add(dir); err != nil {
			x.poll(err)
		}
	})
	for dir := range before {
		if _, kept := x.folders[dir]; !kept && x.notifier != nil {
			x.notifier.remove(dir)
		}
	}
	for path, found := range x.files {
		switch was := x.known[path]; {
		case was.looksLike(found):
		case was.exists() || isNews(found):
			x.suspect(path)
		case x.byNameOnly(path):
			x.known[path] = found
		case began.Sub(time.Unix(0, found.modified)) < coarsestTick:
			x.known[path] = found.read(path)
		default:
			x.known[path], x.unread = found, append(x.unread, path)
		}
	}
	for path := range x.known {
		if x.files[path].exists() {
			continue
		}
		if now := stampOf(path); now.exists() && (!x.counts(path) || now.mode.IsDir() && x.known[path] == now) {
			delete(x.known, path)
		} else {
			x.suspect(path)
		}
	}
	rest := 4 * time.Since(began)
	if x.stale = x.notifier == nil; x.stale {
		rest += pollInterval
	}
	x.rested = time.Now().Add(rest)
}

func (x *index) suspect(path string) {
	s, known := x.suspects[path]
	if s.last = time.Now(); !known {
		s.first = s.last
	}
	x.suspects[path] = s
}

// gather takes in what the system has reported. With all, that is everything up to now.
func (x *index) gather(all bool) {
	if x.notifier != nil {
		behind := all && !x.notifier.catchUp()
		paths, lost := x.notifier.take()
		if lost {
			x.note("more changed at once than the system could report, so every file is compared")
		}
		x.stale = x.stale || lost || behind
		for path := range paths {
			if x.stale = x.stale || x.outdatedBy(path); x.counts(path) {
				x.suspect(path)
			}
		}
	}
	if x.stale && (all || time.Now().After(x.rested)) {
		x.resurvey(x.area, func(stamp) bool { return true })
	}
}

// settle looks at the suspects that have come to rest. With hurry it waits only for those that seem to be half saved.
func (x *index) settle(hurry bool) (changes []change) {
	for _, path := range slices.Sorted(maps.Keys(x.suspects)) {
		s, was := x.suspects[path], x.known[path]
		quiet, overdue := time.Since(s.last), time.Since(s.first) > restless
		// A survey that is due may show that the file is in a new build tree.
		if !hurry && !overdue && (quiet < settling || x.stale && x.notifier != nil && !was.exists()) {
			continue
		}
		now := x.look(path)
		if now.size == 0 && was.size > 0 && quiet < refilling && !overdue {
			continue
		}
		delete(x.suspects, path)
		if !was.exists() && (!now.exists() || !x.counts(path)) {
			continue
		}
		if now = now.read(path); now.exists() {
			x.known[path] = now
		} else {
			delete(x.known, path)
		}
		if was.exists() && now.exists() && x.byNameOnly(path) {
			continue
		}
		if same := was.sameContent(now); !same || !was.looksLike(now) {
			changes = append(changes, change{path: path, created: !was.exists(), removed: !now.exists(), same: same})
		}
	}
	return changes
}

// readSome takes sums for a moment.
func (x *index) readSome() {
	for began := time.Now(); len(x.unread) > 0 && time.Since(began) < settling/5; x.unread = x.unread[1:] {
		if path := x.unread[0]; x.known[path].exists() {
			x.known[path] = x.known[path].read(path)
		}
	}
}

// pause is how long nothing is to be done, unless the system reports something.
func (x *index) pause() time.Duration {
	switch {
	case len(x.unread) > 0:
		return time.Millisecond
	case len(x.suspects) > 0:
		return settling / 5
	case x.stale:
		return time.Until(x.rested)
	}
	return time.Hour
}

// renew makes a file newer than all that has been built. One that is too large to be read would pass for edited.
func (x *index) renew(path string) {
	if x.known[path].isRead() {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // only its owner may
	}
}
