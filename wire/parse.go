package wire

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

var counterStart = `{"v":` + strconv.Itoa(EventVersion) + `,"id":`

// parsePlainCounter is a short cut for nearly all of the traffic: a counter
// exactly as a reducer writes it, with nothing escaped.
func parsePlainCounter(data []byte) (Event, bool) {
	// The event's strings are all parts of this one copy.
	s := plainScanner{rest: string(data[:min(len(data), 2*MaxTagBytes)]), ok: len(data) <= 2*MaxTagBytes}
	e := Event{Version: EventVersion, Kind: KindCounter}
	e.ID = s.expect(counterStart).text()
	e.Name = s.expect(`,"kind":"counter","name":`).text()
	e.WindowStart = s.expect(`,"window_start":`).integer()
	e.WindowMS = s.expect(`,"window_ms":`).integer()
	if !s.expect(`,"tags":{`).ok {
		return e, false
	}
	e.Tags = map[string]string{}
	for more := !strings.HasPrefix(s.rest, "}"); more && s.ok; s.rest, more = strings.CutPrefix(s.rest, ",") {
		key := s.text()
		e.Tags[key] = s.expect(":").text()
	}
	e.Value = s.expect(`},"value":`).integer()
	_, _, err := SplitEventID(e.ID)
	return e, s.ok && s.rest == "}" && err == nil
}

// plainScanner clears ok at the first thing that it was not told to expect.
type plainScanner struct {
	rest string
	ok   bool
}

func (s *plainScanner) expect(literal string) *plainScanner {
	var found bool
	s.rest, found = strings.CutPrefix(s.rest, literal)
	s.ok = s.ok && found
	return s
}

func (s *plainScanner) text() string {
	rest := s.expect(`"`).rest
	var all byte
	for i := 0; i < len(rest); i++ {
		c := rest[i]
		if c == '"' {
			s.rest = rest[i+1:]
			s.ok = s.ok && (all <= math.MaxInt8 || utf8.ValidString(rest[:i]))
			return rest[:i]
		}
		if c < ' ' || c == '\\' {
			break
		}
		all |= c
	}
	s.ok = false
	return ""
}

func (s *plainScanner) integer() int64 {
	start := 0
	if strings.HasPrefix(s.rest, "-") {
		start = 1
	}
	end := start
	for end < len(s.rest) && '0' <= s.rest[end] && s.rest[end] <= '9' {
		end++
	}
	v, err := strconv.ParseInt(s.rest[:end], 10, 64)
	s.ok = s.ok && err == nil && (s.rest[start] != '0' || end == start+1)
	s.rest = s.rest[end:]
	return v
}
