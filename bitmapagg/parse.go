package bitmapagg

import (
	"fmt"
	"math"
	"strconv"
)

// parseInteger is strconv's job, but for the union of two ranges, and with no error value
// for id to escape into.
func parseInteger(id string) (v uint64, ok bool) {
	negative := id[0] == '-'
	if negative || id[0] == '+' {
		id = id[1:]
	}
	for i := range len(id) {
		digit := uint64(id[i] - '0')
		if digit > 9 || v > math.MaxUint64/10 || v*10+digit < digit {
			return 0, false
		}
		v = v*10 + digit
	}
	if negative {
		return -v, id != "" && v <= 1<<63
	}
	return v, id != ""
}

// hexValue has notHex for every byte that is no hexadecimal digit.
var hexValue = func() (table [256]byte) {
	for c := range table {
		v, err := strconv.ParseUint(string(rune(c)), 16, 8)
		if table[c] = byte(v); err != nil {
			table[c] = notHex
		}
	}
	return table
}()

const notHex = 0x80

// parseUUID returns the first and the last 64 bits.
func parseUUID(id string) (hi, lo uint64, ok bool) {
	var seen byte
	digits := func(v uint64, text string) uint64 {
		for i := range len(text) {
			d := hexValue[text[i]]
			v, seen = v<<4|uint64(d), seen|d
		}
		return v
	}
	switch {
	case len(id) == 32:
		hi, lo = digits(0, id[:16]), digits(0, id[16:])
	case len(id) == 36 && id[8] == '-' && id[13] == '-' && id[18] == '-' && id[23] == '-':
		hi = digits(digits(digits(0, id[:8]), id[9:13]), id[14:18])
		lo = digits(digits(0, id[19:23]), id[24:])
	default:
		return 0, 0, false
	}
	return hi, lo, seen&notHex == 0
}

func badID(t IDType, id string) error {
	switch t {
	case UUID:
		return fmt.Errorf("id %s is not a uuid; expected 32 hexadecimal digits, plain or grouped 8-4-4-4-12", quote(id))
	case Integer:
		return fmt.Errorf("id %s is not an integer; expected decimal digits, from %d to %d",
			quote(id), int64(math.MinInt64), uint64(math.MaxUint64))
	}
	return fmt.Errorf("id %s is empty; expected at least one character", quote(id))
}

// quote makes a user's text short and safe to print. The result is a copy.
func quote(text string) string {
	const shown = 48
	n := 0
	for at := range text {
		if n++; n > shown {
			return fmt.Sprintf("%s... (%d bytes)", strconv.Quote(text[:at]), len(text))
		}
	}
	return strconv.Quote(text)
}
