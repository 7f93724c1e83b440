package junit

import (
	"bufio"
	"io"

	"github.com/beevik/etree"
)

// stream writes elements one after another. An error waits until finish.
type stream struct {
	w        *bufio.Writer
	settings etree.WriteSettings
	depth    int
}

func newStream(w io.Writer) *stream {
	// The canonical forms keep tabs and newlines in attributes, and carriage returns in text.
	return &stream{w: bufio.NewWriterSize(w, 64<<10), settings: etree.WriteSettings{CanonicalAttrVal: true, CanonicalText: true}}
}

func (s *stream) raw(text string) { _, _ = s.w.WriteString(text) }

func (s *stream) indent() {
	for range s.depth {
		s.raw("\t")
	}
}

func (s *stream) line(token etree.Token) {
	s.indent()
	token.WriteTo(s.w, &s.settings)
	s.raw("\n")
}

func (s *stream) open(e *etree.Element) {
	s.indent()
	s.raw("<" + e.Tag)
	for _, attr := range e.Attr {
		s.raw(" ")
		attr.WriteTo(s.w, &s.settings)
	}
	s.raw(">\n")
	s.depth++
}

func (s *stream) close(e *etree.Element) {
	s.depth--
	s.indent()
	s.raw("</" + e.Tag + ">\n")
}

func (s *stream) finish() error { return s.w.Flush() }
