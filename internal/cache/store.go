// Package cache answers for the tests that have passed with the same inputs, and learns the inputs of the others.
package cache

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ctestrun/internal/cache/footprint"
	"ctestrun/internal/disk/atomicfile"
)

// A run adds one pack to the folder and changes none, so runs need no lock, and folders can be copied into one.
const (
	format     = "v1"
	packSuffix = ".pack"
	// mostPacks is how many may gather before a run joins them.
	mostPacks = 8
	// mostBytes bounds what the packs hold before compression, and mostEntries those of one test.
	mostBytes   = 256 << 20
	mostEntries = 8
)

// name is a test's, with what tells it from its namesakes.
type name struct{ Test, Class string }

// entry is one traced run of a test, or the mark of a flaky one.
type entry struct {
	Name       name
	Recorded   time.Time
	Definition digest
	// Setting and Facts are places in the tables of its pack.
	Setting int
	Facts   []uint32
	// Refusal says why it is no pass that can stand for another. Lasting is as in its footprint.
	Refusal string
	Lasting bool
	Flaky   bool
	Output  string
	Batched bool
}

// pack is entries with the tables that they share.
type pack struct {
	Settings []setting
	Facts    []footprint.Fact
	Entries  []entry

	places map[footprint.Fact]uint32
}

func (p *pack) addFact(fact footprint.Fact) uint32 {
	place, known := p.places[fact]
	if !known {
		if p.places == nil {
			p.places = map[footprint.Fact]uint32{}
		}
		place = uint32(len(p.Facts))
		p.Facts, p.places[fact] = append(p.Facts, fact), place
	}
	return place
}

func (p *pack) addSetting(s setting) int {
	if place := slices.IndexFunc(p.Settings, func(other setting) bool { return other.Sum == s.Sum }); place >= 0 {
		return place
	}
	p.Settings = append(p.Settings, s)
	return len(p.Settings) - 1
}

// take adds entries of another pack for as long as they fit the size, and returns what is left of that.
func (p *pack) take(from *pack, entries []entry, size int) int {
	places := make([]uint32, len(from.Facts)) // one more than the place, once that is known
	for _, e := range entries {
		facts := make([]uint32, len(e.Facts))
		for i, fact := range e.Facts {
			if places[fact] == 0 {
				places[fact] = 1 + p.addFact(from.Facts[fact])
				size -= len(from.Facts[fact].Path) + len(from.Facts[fact].State) + 16
			}
			facts[i] = places[fact] - 1
		}
		if size -= len(e.Name.Test) + len(e.Output) + len(e.Refusal) + 5*len(facts) + 128; size < 0 {
			break
		}
		e.Facts, e.Setting = facts, p.addSetting(from.Settings[e.Setting])
		p.Entries = append(p.Entries, e)
	}
	return size
}

// readPack has checked all of the file before it believes any of it.
func readPack(path string) (p pack, err error) {
	file, err := os.Open(path)
	if err != nil {
		return p, err
	}
	defer file.Close()
	packed, err := gzip.NewReader(file)
	if err != nil {
		return p, err
	}
	data, err := io.ReadAll(io.LimitReader(packed, 2*mostBytes))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&p)
	}
	if slices.ContainsFunc(p.Entries, func(e entry) bool {
		return e.Setting < 0 || e.Setting >= len(p.Settings) || len(e.Facts) > 0 && int(slices.Max(e.Facts)) >= len(p.Facts)
	}) {
		err = errors.New("an entry points outside its pack")
	}
	return p, err
}

// Store is the content of a cache folder, and what a run adds to it.
type Store struct {
	pack
	dir   string
	files []string
	// saved counts the entries that are in those files, which leave room for so many bytes more.
	saved, room int
	byName      map[name][]int // the newest first
}

// Open reads a folder. What is missing or damaged there is merely not known.
func Open(dir string) *Store {
	s := &Store{dir: filepath.Join(dir, format), room: mostBytes, byName: map[name][]int{}}
	listed, _ := os.ReadDir(s.dir)
	for _, file := range listed {
		if path := filepath.Join(s.dir, file.Name()); filepath.Ext(path) == packSuffix && file.Type().IsRegular() {
			s.files = append(s.files, path)
			if p, err := readPack(path); err == nil {
				s.room -= mostBytes - s.take(&p, p.Entries, mostBytes)
			}
		}
	}
	slices.SortStableFunc(s.Entries, func(a, b entry) int {
		return cmp.Or(b.Recorded.Compare(a.Recorded), cmp.Compare(a.Name.Test, b.Name.Test))
	})
	s.Entries = slices.CompactFunc(s.Entries, func(a, b entry) bool { return a.Name == b.Name && a.Recorded.Equal(b.Recorded) })
	for i, e := range s.Entries {
		s.byName[e.Name] = append(s.byName[e.Name], i)
	}
	s.saved = len(s.Entries)
	return s
}

func (s *Store) add(e entry) {
	e.Recorded = time.Now()
	s.byName[e.Name] = slices.Insert(s.byName[e.Name], 0, len(s.Entries))
	s.Entries = append(s.Entries, e)
}

// Save writes what has been added. Past a bound it joins that with the newest of the rest.
func (s *Store) Save() error {
	if s.saved == len(s.Entries) {
		return nil
	}
	var written pack
	var replaced []string
	if written.take(&s.pack, s.Entries[s.saved:], s.room) < 0 || len(s.files) >= mostPacks {
		var kept []entry
		for _, entries := range s.byName {
			for _, i := range entries[:min(len(entries), mostEntries)] {
				kept = append(kept, s.Entries[i])
			}
		}
		slices.SortFunc(kept, func(a, b entry) int { return b.Recorded.Compare(a.Recorded) })
		written, replaced = pack{}, s.files
		written.take(&s.pack, kept, mostBytes*3/4)
	}
	err := atomicfile.Write(filepath.Join(s.dir, rand.Text()+packSuffix), func(w io.Writer) error {
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // that is a level
		return errors.Join(gob.NewEncoder(packed).Encode(written), packed.Close())
	})
	for i := 0; i < len(replaced) && err == nil; i++ {
		_ = os.Remove(replaced[i]) // another run may have been first
	}
	return err
}
