package discovery

import (
	"crypto/sha256"
	"encoding/binary"
)

// Home picks the reducer for key by rendezvous hashing, and reports false if there is none.
// Draining reducers are passed over.
// The choice depends on the ids alone, not on their order or addresses, and a reducer that comes or
// goes moves only the keys that it wins.
//
// A reducer's score is the first 8 bytes, big-endian and unsigned, of the SHA-256 of its id, a zero
// byte and the key in UTF-8. The highest score wins; of equal scores, the smaller id. SHA-256 is in
// every language's standard library, so that any client can make the same choice.
func Home(reducers []Reducer, key string) (Reducer, bool) {
	var (
		home  Reducer
		best  uint64
		found bool
	)
	input := make([]byte, 0, 256)
	for _, r := range reducers {
		if r.Draining {
			continue
		}
		input = append(append(append(input[:0], r.ID...), 0), key...)
		sum := sha256.Sum256(input)
		score := binary.BigEndian.Uint64(sum[:])
		if !found || score > best || score == best && r.ID < home.ID {
			home, best, found = r, score, true
		}
	}
	return home, found
}
