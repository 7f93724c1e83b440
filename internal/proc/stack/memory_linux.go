package stack

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"
	"strings"
)

const (
	pageSize = 4096
	// maxStack is how much of a thread's stack is copied, from its innermost frame on.
	maxStack = 2 << 20
)

// memory reads another process and keeps each page that it has touched. Those are what a debugger will need.
type memory struct {
	file  *os.File
	pages map[uint64][]byte
}

// keep stops at the first page that cannot be read.
func (m *memory) keep(start, end uint64) {
	for page := start &^ (pageSize - 1); page < end && len(m.pages) < maxBytes/pageSize; page += pageSize {
		if m.pages[page] == nil {
			data := make([]byte, pageSize)
			if _, err := m.file.ReadAt(data, int64(page)); err != nil {
				return
			}
			m.pages[page] = data
		}
	}
}

// word is 0 where nothing can be read.
func (m *memory) word(address uint64) uint64 {
	address &^= 7
	m.keep(address, address+1)
	if page := m.pages[address&^(pageSize-1)]; page != nil {
		return binary.NativeEndian.Uint64(page[address%pageSize:])
	}
	return 0
}

// keepStack allows for a pointer that has run past the end of its stack.
func (m *memory) keepStack(sp uint64, mappings []mapping) {
	const redZone = 256
	if at := slices.IndexFunc(mappings, func(m mapping) bool { return m.end > sp }); at >= 0 {
		start := max(sp-redZone, mappings[at].start)
		m.keep(start, min(mappings[at].end, start+maxStack))
	}
}

// keepHeaders takes the first page of each file, by which it is recognised, and the code that the kernel lends.
func (m *memory) keepHeaders(mappings []mapping) {
	for i, region := range mappings {
		// Only programs and libraries come in several parts, and to touch a device's memory is not safe.
		inParts := i+1 < len(mappings) && mappings[i+1].path == region.path && mappings[i+1].offset > 0
		if region.path == "[vdso]" {
			m.keep(region.start, region.end)
		} else if region.offset == 0 && inParts && isFile(region) {
			m.keep(region.start, region.start+pageSize)
		}
	}
}

func isFile(m mapping) bool {
	return strings.HasPrefix(m.path, "/") && !strings.HasPrefix(m.path, "/dev/")
}

// keepLibraries walks to the loader's list of libraries as a debugger does: see <link.h>.
func (m *memory) keepLibraries(auxv []byte) {
	const atPhdr, atPhnum, mostEntries, longestPath = 3, 5, 8192, 4096
	aux := map[uint64]uint64{}
	for pair := range slices.Chunk(auxv[:len(auxv)&^15], 16) {
		aux[binary.NativeEndian.Uint64(pair)] = binary.NativeEndian.Uint64(pair[8:])
	}
	addresses := map[elf.ProgType]uint64{}
	for i := range min(aux[atPhnum], mostEntries) {
		header := aux[atPhdr] + i*uint64(binary.Size(elf.Prog64{}))
		kind := binary.NativeEndian.Uint32(binary.NativeEndian.AppendUint64(nil, m.word(header)))
		addresses[elf.ProgType(kind)] = m.word(header + 16)
	}
	var library uint64
	entry := aux[atPhdr] - addresses[elf.PT_PHDR] + addresses[elf.PT_DYNAMIC]
	for i := 0; addresses[elf.PT_DYNAMIC] != 0 && i < mostEntries && m.word(entry) != 0; i, entry = i+1, entry+16 {
		if elf.DynTag(m.word(entry)) == elf.DT_DEBUG {
			debug := m.word(entry + 8)
			m.keep(debug, debug+48)
			library = m.word(debug + 8)
		}
	}
	for i := 0; library != 0 && i < mostEntries; i, library = i+1, m.word(library+24) {
		name, dynamic := m.word(library+8), m.word(library+16)
		m.keep(library, library+40)
		m.keep(name, name+longestPath)
		m.keep(dynamic, dynamic+pageSize)
	}
}
