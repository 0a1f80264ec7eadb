package flat

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// scalar reads a string's contents or a number's digits.
func (s *scanner) scalar(want string) ([]byte, error) {
	if s.peek() == '"' {
		return s.text()
	}
	n := numberLength(s.data[s.pos:])
	if n == 0 {
		return nil, s.unexpected(want)
	}
	s.pos += n
	return s.data[s.pos-n : s.pos : s.pos], nil
}

// integer reads a number, or a string that holds one, without passing it
// through a float. The hint follows the message that refuses a fraction.
func (s *scanner) integer(hint string) (int64, error) {
	// The usual form: up to 18 digits, which cannot overflow, then a comma or brace.
	rest, n, plain := s.data[s.pos:], 0, int64(0)
	for ; n < min(len(rest), 18) && rest[n]-'0' <= 9; n++ {
		plain = 10*plain + int64(rest[n]-'0')
	}
	if n > 0 && n < len(rest) && rest[0] != '0' && (rest[n] == ',' || rest[n] == '}') {
		s.pos += n
		return plain, nil
	}

	text, err := s.scalar("an integer")
	if err != nil {
		return 0, err
	}
	if v, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return v, nil
	}
	if !isNumber(text) {
		return 0, problem("%q is not an integer", shorten(text))
	}
	digits, whole := wholeDigits(text)
	if !whole {
		return 0, problem("%s is not an integer%s", shorten(text), hint)
	}
	v, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0, problem("%s does not fit a signed 64-bit integer", shorten(text))
	}
	return v, nil
}

// wholeDigits rewrites a number such as 1.0 or 1e+06 as plain digits, if it is
// whole. Past 20 trailing zeros, which no int64 has, it stops adding them.
func wholeDigits(number []byte) (digits string, whole bool) {
	mantissa, exponent, _ := strings.Cut(string(bytes.ToLower(number)), "e")
	before, after, _ := strings.Cut(mantissa, ".")
	digits = strings.TrimRight(before+after, "0")
	if digits == "" || digits == "-" {
		return "0", true
	}
	shift, _ := strconv.ParseInt(exponent, 10, 32) // 0 if absent, and saturated if huge
	zeros := shift + int64(len(before)-len(digits))
	if zeros < 0 {
		return "", false
	}
	return digits + strings.Repeat("0", int(min(zeros, 20))), true
}

// float reads a number, a string that holds one, or "+Inf" or "-Inf".
func (s *scanner) float() (float64, error) {
	text, err := s.scalar("a number")
	switch {
	case err != nil:
		return 0, err
	case string(text) == "+Inf":
		return math.Inf(1), nil
	case string(text) == "-Inf":
		return math.Inf(-1), nil
	case !isNumber(text):
		return 0, problem(`%q is not a number; only a bucket's bound may be "+Inf" or "-Inf"`, shorten(text))
	}
	v, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return 0, problem("%s does not fit a 64-bit float", shorten(text))
	}
	return v, nil
}

func isNumber(text []byte) bool { return len(text) > 0 && numberLength(text) == len(text) }

// numberLength returns the length of the JSON number that text starts with, or 0.
func numberLength(text []byte) int {
	n := 0
	take := func(a, b byte) bool {
		if n == len(text) || text[n] != a && text[n] != b {
			return false
		}
		n++
		return true
	}
	digits := func() bool {
		from := n
		for n < len(text) && text[n]-'0' <= 9 {
			n++
		}
		return n > from
	}
	take('-', '-')
	if !take('0', '0') && !digits() {
		return 0
	}
	if take('.', '.') && !digits() {
		return 0
	}
	if take('e', 'E') {
		if take('+', '-'); !digits() {
			return 0
		}
	}
	return n
}
