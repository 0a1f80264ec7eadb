// Package uuidcase finds the ids that a hash64 set may count twice.
//
// Such a set hashes text as it is, so a UUID's upper and lower case are two
// members. That cannot change, because stored sets and other engines' partials hold
// only the hashes. Whoever sees the text can warn instead.
package uuidcase

// The classes of a UUID's characters, as bits.
const (
	notHex = 1 << iota
	upperHex
)

// classes is a table because digits and letters come in an order that no branch predicts.
var classes = func() (table [256]uint8) {
	for c := range table {
		switch {
		case 'A' <= c && c <= 'F':
			table[c] = upperHex
		case (c < '0' || c > '9') && (c < 'a' || c > 'f'):
			table[c] = notHex
		}
	}
	return table
}()

// IsUpper reports whether id is a UUID, plain or grouped, with a letter in upper
// case. Of any two ways to case one UUID, at least one is.
func IsUpper[T string | []byte](id T) bool {
	switch {
	case len(id) == 32:
		return classesIn(id) == upperHex
	case len(id) == 36 && id[8] == '-' && id[13] == '-' && id[18] == '-' && id[23] == '-':
		return classesIn(id[:8])|classesIn(id[9:13])|classesIn(id[14:18])|classesIn(id[19:23])|classesIn(id[24:]) == upperHex
	}
	return false
}

func classesIn[T string | []byte](text T) (found uint8) {
	for i := range len(text) {
		found |= classes[text[i]]
	}
	return found
}
