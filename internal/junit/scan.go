package junit

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"ctestrun/internal/disk/textfile"

	"github.com/beevik/etree"
	"golang.org/x/text/encoding/htmlindex"
)

// Limits on a report that is read. Each is far above real use, and together
// they keep memory in proportion to the file.
const (
	maxFileSize  = 1 << 30
	maxTokenSize = 128 << 20 // one tag, or one run of text
	maxDepth     = 100
	maxCases     = 2_000_000
	maxCaseParts = 500_000 // elements and runs of text within one case
	maxSuiteName = 4096
)

var (
	errFileSize  = fmt.Errorf("it is larger than the limit of %d GiB", maxFileSize>>30)
	errSuiteName = fmt.Errorf("a suite's name, with those around it, is longer than the limit of %d bytes", maxSuiteName)
	errTokenSize = fmt.Errorf("one tag or text in it is larger than the limit of %d MiB", maxTokenSize>>20)
)

// limiter is a reader that stops at the limits on size.
type limiter struct {
	io.Reader
	total, sinceToken int
}

func (m *limiter) Read(p []byte) (int, error) {
	switch {
	case m.total > maxFileSize:
		return 0, errFileSize
	case m.sinceToken > maxTokenSize:
		return 0, errTokenSize
	}
	n, err := m.Reader.Read(p)
	m.total += n
	m.sinceToken += n
	return n, err
}

// scanner gives the tokens of a well-formed document.
type scanner struct {
	limiter *limiter
	decoder *xml.Decoder
	open    []xml.Name
}

func newScanner(in io.Reader) *scanner {
	m := &limiter{Reader: textfile.NewReader(bufio.NewReaderSize(in, 64<<10))}
	decoder := xml.NewDecoder(m)
	decoder.CharsetReader = func(label string, in io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return in, nil // its byte order mark has had it decoded
		}
		encoding, err := htmlindex.Get(label)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(in), nil
	}
	return &scanner{limiter: m, decoder: decoder}
}

func (s *scanner) depth() int { return len(s.open) }

// next returns io.EOF only outside the root. It matches tags itself, since
// Token would also resolve namespaces, at a cost and to no use.
func (s *scanner) next() (xml.Token, error) {
	s.limiter.sinceToken = 0
	token, err := s.decoder.RawToken()
	if err != nil {
		syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
		if isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF") || errors.Is(err, io.EOF) && s.depth() > 0 {
			return nil, fmt.Errorf("the report is truncated at line %d", s.line())
		}
		return nil, err
	}
	switch token := token.(type) {
	case xml.StartElement:
		s.open = append(s.open, token.Name)
		if s.depth() > maxDepth {
			return nil, fmt.Errorf("line %d: elements nest deeper than the limit of %d", s.line(), maxDepth)
		}
	case xml.EndElement:
		if s.depth() == 0 || s.open[s.depth()-1] != token.Name {
			return nil, fmt.Errorf("line %d: </%s> does not match the open element", s.line(), token.Name.Local)
		}
		s.open = s.open[:s.depth()-1]
	}
	return token, nil
}

func (s *scanner) line() int {
	line, _ := s.decoder.InputPos()
	return line
}

// element reads the rest of the element that start opened.
func (s *scanner) element(start xml.StartElement) (*etree.Element, error) {
	root := newElement(start)
	for e, parts := root, 0; e != nil; parts++ {
		token, err := s.next()
		if err != nil {
			return nil, err
		}
		if parts > maxCaseParts {
			return nil, fmt.Errorf("line %d: one case has more than the limit of %d parts", s.line(), maxCaseParts)
		}
		switch token := token.(type) {
		case xml.StartElement:
			child := newElement(token)
			e.AddChild(child)
			e = child
		case xml.EndElement:
			e = e.Parent()
		case xml.CharData:
			if e.Tag != "testcase" {
				// A byte too many is kept, so that the text is later marked as trimmed.
				e.CreateText(string(token[max(len(token)-maxOutputSize-1, 0):]))
			}
		case xml.ProcInst:
			e.CreateProcInst(token.Target, string(token.Inst))
		}
	}
	return root, nil
}

func newElement(start xml.StartElement) *etree.Element {
	e := etree.NewElement(start.Name.Local)
	// CreateAttr would search the earlier attributes for each one.
	e.Attr = make([]etree.Attr, len(start.Attr))
	for i, a := range start.Attr {
		e.Attr[i] = etree.Attr{Space: a.Name.Space, Key: a.Name.Local, Value: a.Value}
	}
	return e
}

func attr(e *etree.Element, key string) string { return e.SelectAttrValue(key, "") }

// text is the end of an element's leading text. The element may be nil.
func text(e *etree.Element) string {
	if e == nil {
		return ""
	}
	return ending(e.Text(), maxOutputSize)
}
