package flat

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// scanner reads JSON's syntax. It differs from encoding/json in refusing bad
// UTF-8 and lone surrogates: replacing them would make two paths one.
type scanner struct {
	data  []byte
	pos   int
	arena *[]byte // receives strings that have escapes
}

// peek passes over white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) null() bool {
	if s.peek() != 'n' || !bytes.HasPrefix(s.data[s.pos:], []byte("null")) {
		return false
	}
	s.pos += len("null")
	return true
}

func (s *scanner) unexpected(want string) error {
	found := "the end of the body"
	if s.pos < len(s.data) {
		found = fmt.Sprintf("%.16q", s.data[s.pos:])
	}
	before := s.data[:s.pos]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return problem("expected %s at line %d, column %d, but found %s", want, line, column, found)
}

// object calls value for each key, with the scanner at that key's value.
func (s *scanner) object(value func(key []byte) error) error {
	if !s.take('{') {
		return s.unexpected("a JSON object")
	}
	for more := !s.take('}'); more; {
		key, err := s.text()
		if err != nil {
			return err
		}
		if !s.take(':') {
			return s.unexpected("a colon")
		}
		if err := value(key); err != nil {
			return err
		}
		if more = s.take(','); !more && !s.take('}') {
			return s.unexpected("a comma or }")
		}
	}
	return nil
}

func (s *scanner) array(element func() error) error {
	if !s.take('[') {
		return s.unexpected("an array")
	}
	for i, more := 0, !s.take(']'); more; i++ {
		if err := element(); err != nil {
			return at(i, err)
		}
		if more = s.take(','); !more && !s.take(']') {
			return s.unexpected("a comma or ]")
		}
	}
	return nil
}

// text reads a string. Plain ASCII, the usual case, is scanned eight bytes at
// a time and returned in place.
func (s *scanner) text() ([]byte, error) {
	if !s.take('"') {
		return nil, s.unexpected("a string in double quotes")
	}
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	rest := s.data[s.pos:]
	for n := 0; n+8 <= len(rest); n += 8 {
		w := binary.LittleEndian.Uint64(rest[n:])
		// The lowest set bit marks the first quote, backslash, control or non-ASCII byte.
		special := ((w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones) | (w - ' '*ones) | w) & highs
		if special == 0 {
			continue
		}
		if n += bits.TrailingZeros64(special) / 8; rest[n] != '"' {
			break
		}
		s.pos += n + 1
		return rest[:n:n], nil
	}
	return s.unusualText()
}

func (s *scanner) unusualText() ([]byte, error) {
	out := *s.arena
	start := len(out)
	for s.pos < len(s.data) && s.data[s.pos] >= ' ' {
		switch c := s.data[s.pos]; c {
		case '"':
			s.pos++
			*s.arena = out
			return out[start:len(out):len(out)], checkUTF8(out[start:])
		case '\\':
			r, ok := s.escape()
			if !ok {
				return nil, s.unexpected(`an escape such as \\, \n or \u00e9, with surrogates in pairs,`)
			}
			out = utf8.AppendRune(out, r)
		default:
			out = append(out, c)
			s.pos++
		}
	}
	return nil, s.unexpected("a closing quote")
}

var escapes = [256]rune{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (s *scanner) escape() (rune, bool) {
	rest := s.data[s.pos:]
	if len(rest) > 1 && escapes[rest[1]] != 0 {
		s.pos += 2
		return escapes[rest[1]], true
	}
	r, ok := codeUnit(rest)
	if !ok {
		return 0, false
	}
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(rest[6:])
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			return 0, false
		}
		s.pos += 6
	}
	s.pos += 6
	return r, true
}

func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}
