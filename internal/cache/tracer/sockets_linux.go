//go:build amd64 || arm64

package tracer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// sockets tells a test that talks to itself from one that talks to others.
type sockets struct {
	// own holds the abstract names that it has bound, and the sockets on which it listens, as /proc names them.
	own                 []string
	accepted, connected bool
}

const talks = "it talks to a process outside itself"

// socket refuses those that can send without a connection. Netlink's routes are facts of the machine.
func socket(c *call) {
	const kindMask = 0xf
	domain, kind := c.arguments[0], c.arguments[1]&kindMask
	connects := (kind == unix.SOCK_STREAM || kind == unix.SOCK_SEQPACKET) && slices.Contains([]uint64{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6}, domain)
	if !connects && domain != unix.AF_NETLINK {
		c.Refuse("it may talk to a process outside itself, by datagrams")
	}
}

// address is the family and the rest of a struct sockaddr.
func (c *call) address() (family uint16, rest []byte) {
	data, err := c.memory(1, int(uint32(c.arguments[2])))
	if c.check(err); len(data) <= 2 {
		return unix.AF_UNSPEC, nil
	}
	return binary.NativeEndian.Uint16(data), data[2:]
}

func socketPath(rest []byte) string {
	path, _, _ := bytes.Cut(rest, []byte{0})
	return string(path)
}

func bind(c *call) {
	if family, rest := c.address(); family == unix.AF_UNIX && rest[0] == 0 {
		c.own = append(c.own, string(rest))
	} else if family == unix.AF_UNIX {
		c.Create(c.nameOf(cwd, socketPath(rest), false))
	}
}

func listen(c *call) { c.own = append(c.own, c.link(c.descriptor(0))) }

func accept(c *call) { c.accepted = true }

func connect(c *call) {
	family, rest := c.address()
	switch {
	case family == unix.AF_UNIX && rest[0] != 0:
		c.connected = c.Connect(c.nameOf(cwd, socketPath(rest), true)) || c.connected
	case family == unix.AF_UNIX && slices.Contains(c.own, string(rest)):
		c.connected = true
	case family == unix.AF_UNIX:
		c.Refuse(talks + ", through an abstract socket")
	case family == unix.AF_INET && len(rest) >= 6:
		c.connectTo(netip.AddrFrom4([4]byte(rest[2:])), binary.BigEndian.Uint16(rest))
	case family == unix.AF_INET6 && len(rest) >= 22:
		c.connectTo(netip.AddrFrom16([16]byte(rest[6:])), binary.BigEndian.Uint16(rest))
	}
}

func (c *call) connectTo(host netip.Addr, port uint16) {
	if (host.IsLoopback() || host.IsUnspecified()) && c.listensOn(port) {
		c.connected = true
	} else {
		c.Refuse(fmt.Sprintf("%s, on port %d", talks, port))
	}
}

// listensOn reports whether the test, and nobody else, listens on a port: see proc_net(5).
func (c *call) listensOn(port uint16) (own bool) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", c.thread, name)) // IPv6 may be off
		for line := range strings.Lines(string(table)) {
			if row := strings.Fields(line); len(row) > inode && row[state] == listening && strings.HasSuffix(row[local], fmt.Sprintf(":%04X", port)) {
				if own = slices.Contains(c.own, "socket:["+row[inode]+"]"); !own {
					return false
				}
			}
		}
	}
	return own
}

// share lets pass only what has no key or name by which others could find it.
func share(c *call) {
	if c.number == unix.SYS_MQ_OPEN || int32(c.arguments[0]) != unix.IPC_PRIVATE {
		c.Refuse("it may talk to a process outside itself, by shared memory, a semaphore or a queue")
	}
}
