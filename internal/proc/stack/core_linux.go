package stack

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// dump makes a core file, as core(5) and <sys/procfs.h> describe it, of threads that this thread traces and has stopped.
func (p *process) dump(threads []int) ([]byte, error) {
	program, err := os.Open(procPath(threads[0], "exe"))
	if err != nil {
		return nil, err
	}
	defer program.Close()
	var header elf.Header64
	if err := binary.Read(program, binary.NativeEndian, &header); err != nil || elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return nil, errors.New("stacks are read only from 64-bit programs")
	}
	file, err := os.Open(procPath(threads[0], "mem"))
	if err != nil {
		return nil, fmt.Errorf("the system does not let its stacks be read: %w", err)
	}
	defer file.Close()
	m, auxv := &memory{file, map[uint64][]byte{}}, []byte(readProc(threads[0], "auxv"))
	m.keepHeaders(p.mappings)
	m.keepLibraries(auxv)
	var notes []byte
	for _, id := range threads {
		m.keepStack(stackPointer(id), p.mappings)
		notes = append(notes, threadNotes(id, p.undoWildCall(registers(id, unix.NT_PRSTATUS), m))...)
	}
	const ntAuxv, infoSize, infoPID = 6, 136, 24
	info := make([]byte, infoSize)
	binary.NativeEndian.PutUint32(info[infoPID:], uint32(p.pid))
	notes = slices.Concat(notes, note("CORE", unix.NT_PRPSINFO, info), note("CORE", ntAuxv, auxv), p.fileNote())
	return assemble(header, notes, m.pages), nil
}

// undoWildCall takes a thread back to where it called an address that leads nowhere, from which not every tool can unwind.
func (p *process) undoWildCall(general []byte, m *memory) []byte {
	const pcAt, spAt = 16 * 8, 19 * 8 // in user_regs_struct
	order := binary.NativeEndian
	if runtime.GOARCH != "amd64" || general == nil || p.mappingAt(order.Uint64(general[pcAt:])) >= 0 {
		return general
	}
	sp := order.Uint64(general[spAt:])
	if caller := m.word(sp); p.mappingAt(caller) >= 0 {
		order.PutUint64(general[pcAt:], caller-1)
		order.PutUint64(general[spAt:], sp+8)
	}
	return general
}

func threadNotes(id int, general []byte) []byte {
	const signalAt, pidAt, registersAt = 12, 32, 112
	status := make([]byte, registersAt)
	binary.NativeEndian.PutUint16(status[signalAt:], uint16(unix.SIGSTOP)) // lldb waits for ever on a core without a signal
	binary.NativeEndian.PutUint32(status[pidAt:], uint32(id))
	notes := note("CORE", unix.NT_PRSTATUS, slices.Concat(status, general, make([]byte, 8)))
	// Arm signs return addresses, and this says with which of their bits.
	if mask := registers(id, unix.NT_ARM_PAC_MASK); mask != nil {
		notes = append(notes, note("LINUX", unix.NT_ARM_PAC_MASK, mask)...)
	}
	return notes
}

// registers is nil for a set that the machine lacks.
func registers(id int, set uintptr) []byte {
	buffer := make([]byte, 1024)
	vector := unix.Iovec{Base: &buffer[0]}
	vector.SetLen(len(buffer))
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(id), set, uintptr(unsafe.Pointer(&vector)), 0, 0); errno != 0 {
		return nil
	}
	return buffer[:vector.Len]
}

func (p *process) fileNote() []byte {
	var ranges []uint64
	var paths []byte
	for _, m := range p.mappings {
		if isFile(m) {
			ranges, paths = append(ranges, m.start, m.end, m.offset/pageSize), append(paths, m.path+"\x00"...)
		}
	}
	return note("CORE", unix.NT_FILE, append(encode(nil, append([]uint64{uint64(len(ranges) / 3), pageSize}, ranges...)), paths...))
}

func note(owner string, kind uint32, content []byte) []byte {
	pad := func(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }
	head := encode(nil, []uint32{uint32(len(owner) + 1), uint32(len(content)), kind})
	return pad(append(pad(append(head, owner+"\x00"...)), content...))
}

func encode[T []uint32 | []uint64 | []elf.Prog64 | elf.Header64](to []byte, value T) []byte {
	to, _ = binary.Append(to, binary.NativeEndian, value) // each has a fixed size
	return to
}

// assemble gives each run of pages a segment. The header is the program's, which names the machine.
func assemble(program elf.Header64, notes []byte, pages map[uint64][]byte) []byte {
	segments := []elf.Prog64{{Type: uint32(elf.PT_NOTE), Filesz: uint64(len(notes)), Align: 4}}
	content := slices.Concat(notes, make([]byte, -len(notes)&(pageSize-1)))
	for _, address := range slices.Sorted(maps.Keys(pages)) {
		// A library is looked for only at the start of a segment.
		if last := segments[len(segments)-1]; len(segments) == 1 || last.Vaddr+last.Memsz != address || bytes.HasPrefix(pages[address], []byte(elf.ELFMAG)) {
			segments = append(segments, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_W), Off: uint64(len(content)), Vaddr: address, Align: pageSize})
		}
		last := &segments[len(segments)-1]
		last.Filesz, last.Memsz, content = last.Filesz+pageSize, last.Memsz+pageSize, append(content, pages[address]...)
	}
	header := elf.Header64{
		Ident: program.Ident, Type: uint16(elf.ET_CORE), Machine: program.Machine, Version: program.Version, Flags: program.Flags,
		Phoff: uint64(program.Ehsize), Ehsize: program.Ehsize, Phentsize: program.Phentsize, Phnum: uint16(len(segments)),
	}
	start := (binary.Size(header) + binary.Size(segments) + pageSize - 1) &^ (pageSize - 1)
	for i := range segments {
		segments[i].Off += uint64(start)
	}
	head := encode(encode(nil, header), segments)
	return slices.Concat(head, make([]byte, start-len(head)), content)
}
