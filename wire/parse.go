package wire

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

var eventStart = `{"v":` + strconv.Itoa(EventVersion) + `,"id":`

// parsePlainEvent is a short cut for nearly all of the traffic: a counter, gauge
// or histogram exactly as a reducer writes it, with nothing escaped.
func parsePlainEvent(data []byte) (Event, bool) {
	// The event's strings are all parts of this one copy.
	s := plainScanner{rest: string(data[:min(len(data), 2*MaxTagBytes)]), ok: len(data) <= 2*MaxTagBytes}
	e := Event{Version: EventVersion}
	e.ID = s.expect(eventStart).text()
	e.Kind = Kind(s.expect(`,"kind":`).text())
	e.Name = s.expect(`,"name":`).text()
	e.WindowStart = s.expect(`,"window_start":`).integer()
	e.WindowMS = s.expect(`,"window_ms":`).integer()
	if !s.expect(`,"tags":{`).ok {
		return e, false
	}
	e.Tags = map[string]string{}
	for more := !strings.HasPrefix(s.rest, "}"); more && s.ok; more = s.skip(",") {
		key := s.text()
		e.Tags[key] = s.expect(":").text()
	}
	switch e.Kind {
	case KindCounter:
		e.Value = s.expect(`},"value":`).integer()
	case KindGauge:
		e.Min = s.expect(`},"min":`).float()
		e.Max = s.expect(`,"max":`).float()
		e.Sum = s.expect(`,"sum":`).float()
		e.Count = s.expect(`,"count":`).integer()
	case KindHistogram:
		e.Buckets = s.expect(`},"buckets":`).buckets()
	default:
		return e, false
	}
	_, _, err := SplitEventID(e.ID)
	return e, s.ok && s.rest == "}" && err == nil
}

// plainScanner clears ok at the first thing that it was not told to expect.
type plainScanner struct {
	rest string
	ok   bool
}

func (s *plainScanner) skip(literal string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, literal)
	return found
}

func (s *plainScanner) expect(literal string) *plainScanner {
	s.ok = s.skip(literal) && s.ok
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

// digits takes one or more.
func (s *plainScanner) digits() string {
	rest, n := s.rest, 0
	for n < len(rest) && '0' <= rest[n] && rest[n] <= '9' {
		n++
	}
	s.rest, s.ok = rest[n:], s.ok && n > 0
	return rest[:n]
}

// number takes what JSON allows, which is less than strconv does.
func (s *plainScanner) number() string {
	start := s.rest
	s.skip("-")
	if whole := s.digits(); len(whole) > 1 && whole[0] == '0' {
		s.ok = false
	}
	if s.skip(".") {
		s.digits()
	}
	if s.skip("e-") || s.skip("e+") {
		s.digits()
	}
	return start[:len(start)-len(s.rest)]
}

func (s *plainScanner) integer() int64 {
	v, err := strconv.ParseInt(s.number(), 10, 64)
	s.ok = s.ok && err == nil
	return v
}

func (s *plainScanner) float() float64 {
	v, err := strconv.ParseFloat(s.number(), 64)
	s.ok = s.ok && err == nil
	return v
}

func (s *plainScanner) bound() float64 {
	switch {
	case s.skip(`"+Inf"`):
		return math.Inf(1)
	case s.skip(`"-Inf"`):
		return math.Inf(-1)
	}
	return s.float()
}

func (s *plainScanner) buckets() []Bucket {
	n := strings.Count(s.rest, "{")
	buckets, lower := make([]Bucket, 0, n), make([]float64, n)
	var lastLE string // as it was written, with the comma that ends it
	for more := s.expect("[").ok; more && s.expect("{").ok; more = s.skip(",") {
		var b Bucket
		if i := len(buckets); s.skip(`"gt":`) {
			// Most buckets begin where the last one ended.
			if b.GT = &lower[i]; i > 0 && s.skip(lastLE) {
				*b.GT = buckets[i-1].LE
			} else {
				*b.GT = s.bound()
				s.expect(",")
			}
		}
		start := s.expect(`"le":`).rest
		b.LE = s.bound()
		lastLE = start[:len(start)-len(s.expect(",").rest)]
		b.Count = s.expect(`"count":`).integer()
		buckets = append(buckets, b)
		s.expect("}")
	}
	s.expect("]")
	return buckets
}
