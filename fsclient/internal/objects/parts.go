package objects

import (
	"bytes"
	"encoding/json"
)

// maxMetadata bounds what is kept of a body to find the object's name. GCS allows far less.
const maxMetadata = 256 << 10

// metadata follows a body that is only an object's description in JSON.
type metadata struct {
	op   Operation
	text []byte
}

func (m *metadata) payload(p []byte) int {
	if len(m.text)+len(p) <= maxMetadata {
		m.text = append(m.text, p...)
		// The answer can come before net/http has read the end of the body, so do not wait for that.
		if bytes.HasSuffix(bytes.TrimSpace(p), []byte("}")) {
			m.op.nameFrom(m.text)
		}
	}
	return 0
}

func (op Operation) nameFrom(description []byte) {
	var object struct{ Name string }
	if json.Unmarshal(description, &object) == nil {
		op.named.Store(&object.Name)
	}
}

// parts follows a multipart/related upload: a part with the description, then one with the bytes.
// mime/multipart cannot do this, since it pulls its input and would need a goroutine and a copy.
type parts struct {
	op       Operation
	boundary string

	head      []byte // all so far, until the object's bytes begin
	delimiter []byte // ends them; nil until they begin
	held      int    // the bytes that came last are so much of a delimiter
	done      bool
}

func (m *parts) payload(p []byte) int {
	if m.delimiter == nil {
		p = m.skipHead(p)
	}
	if m.done || len(p) == 0 {
		return 0
	}
	released := m.held
	if m.held > 0 {
		missing := m.delimiter[m.held:]
		if m.done = bytes.HasPrefix(p, missing); m.done || bytes.HasPrefix(missing, p) {
			m.held += len(p)
			return 0
		}
	}
	if end := bytes.Index(p, m.delimiter); end >= 0 {
		m.done = true
		return released + end
	}
	// A delimiter's first byte occurs nowhere else in it, so only the last such byte can begin one.
	m.held = 0
	tail := p[max(0, len(p)-len(m.delimiter)):]
	if at := bytes.LastIndexByte(tail, m.delimiter[0]); at >= 0 && bytes.HasPrefix(m.delimiter, tail[at:]) {
		m.held = len(tail) - at
	}
	return released + len(p) - m.held
}

// skipHead returns what p has after the headers of the second part.
func (m *parts) skipHead(p []byte) []byte {
	const step = 4 << 10 // so as not to copy much of the object
	for len(p) > 0 && !m.done {
		piece := p[:min(len(p), step)]
		m.head = append(m.head, piece...)
		if data, ok := m.parseHead(); ok {
			m.head = nil
			return p[len(piece)-len(data):]
		}
		p, m.done = p[len(piece):], len(m.head) > maxMetadata
	}
	return nil
}

// parseHead takes lines that end in LF alone too, as some clients write them and GCS accepts them.
func (m *parts) parseHead() (data []byte, ok bool) {
	_, rest, _ := bytes.Cut(m.head, []byte("--"+m.boundary))
	lineBreak := "\n"
	if bytes.HasPrefix(rest, []byte("\r")) {
		lineBreak = "\r\n"
	}
	blankLine, delimiter := []byte(lineBreak+lineBreak), []byte(lineBreak+"--"+m.boundary)
	first, second, _ := bytes.Cut(rest, delimiter)
	if _, data, ok = bytes.Cut(second, blankLine); ok {
		_, description, _ := bytes.Cut(first, blankLine)
		m.op.nameFrom(description)
		m.delimiter = delimiter
	}
	return data, ok
}
