package block

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// codingRuns follows the Rice codings, 0 to 63, which are named by their low bits.
const codingRuns = 64

// A Block is 1 to MaxKeys ascending keys. Its methods other than Check and DecodeChecked
// require a body that Append made or that one of those two accepted.
type Block[K Key] struct {
	Head uint64 // of the first key
	Body []byte
}

// Append appends to dst the body of the block of keys, which must ascend strictly.
func Append[K Key](dst []byte, keys []K) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(keys)-1))
	if IsWide[K]() {
		for _, k := range keys {
			dst = binary.LittleEndian.AppendUint64(dst, k[len(k)-1])
		}
	}
	if len(keys) == 1 {
		return dst
	}
	low, size := planRice(keys)
	if !IsWide[K]() && runsSmaller(keys, size) {
		return appendRuns(append(dst, codingRuns), keys)
	}
	return appendRice(append(dst, byte(low)), keys, low, size)
}

// Len returns the number of keys.
func (b Block[K]) Len() int {
	n, _ := binary.Uvarint(b.Body)
	return int(n) + 1
}

// First returns the least key.
func (b Block[K]) First() K {
	var k K
	k[0] = b.Head
	if len(k) == 2 {
		_, at := binary.Uvarint(b.Body)
		k[len(k)-1] = binary.LittleEndian.Uint64(b.Body[at:])
	}
	return k
}

// Decode appends the keys to dst.
func (b Block[K]) Decode(dst []K) []K {
	n, tails, coded := b.parts()
	dst = slices.Grow(dst, n)[:len(dst)+n]
	keys := dst[len(dst)-n:]
	keys[0][0] = b.Head
	switch {
	case n == 1:
	case coded[0] == codingRuns:
		decodeRuns(keys, coded[1:])
	default:
		decodeRice(keys, uint(coded[0]), coded[1:])
	}
	if IsWide[K]() {
		for i := range keys {
			keys[i][len(keys[i])-1] = binary.LittleEndian.Uint64(tails[8*i:])
		}
	}
	return dst
}

// Contains reports whether k is in the block. It may use and grow scratch.
func (b Block[K]) Contains(k K, scratch *[]K) bool {
	if n, _, coded := b.parts(); n > 1 && coded[0] == codingRuns {
		return runsContain(b.Head, n, coded[1:], k[0])
	}
	*scratch = b.Decode((*scratch)[:0])
	return Has(*scratch, k)
}

// Check validates untrusted bytes and returns the greatest key, in time proportional to
// the body's length: runs are not expanded. It may use and grow scratch.
func (b Block[K]) Check(scratch *[]K) (last K, err error) {
	keys, last, err := b.check((*scratch)[:0])
	*scratch = keys
	return last, err
}

// DecodeChecked is Check and Decode for the price of one.
func (b Block[K]) DecodeChecked(dst []K) ([]K, error) {
	keys, _, err := b.check(dst)
	if err != nil {
		return dst, err
	}
	if len(keys) == len(dst) {
		return b.Decode(dst), nil
	}
	return keys, nil
}

// check appends the keys to dst unless they are coded as runs.
func (b Block[K]) check(dst []K) (_ []K, last K, err error) {
	rest, at := binary.Uvarint(b.Body)
	if at <= 0 || rest >= MaxKeys {
		return dst, last, errors.New("a block's count is out of range")
	}
	if IsWide[K]() && len(b.Body)-at < 8*int(rest+1) {
		return dst, last, errBlockLength
	}
	n, _, coded := b.parts()
	switch {
	case (n == 1) != (len(coded) == 0):
		err = errBlockLength
	case n == 1:
	case coded[0] < codingRuns:
		err = checkRice(n, uint(coded[0]), coded[1:])
	case coded[0] == codingRuns && !IsWide[K]():
		last[0], err = checkRuns(b.Head, n, coded[1:])
		return dst, last, err
	default:
		err = fmt.Errorf("a block has the unknown coding %d", coded[0])
	}
	if err != nil {
		return dst, last, err
	}
	dst = b.Decode(dst)
	keys := dst[len(dst)-n:]
	for i := 1; i < len(keys); i++ {
		if !Less(keys[i-1], keys[i]) {
			return dst, last, errBlockOrder
		}
	}
	return dst, keys[n-1], nil
}

var (
	errBlockLength = errors.New("a block's length does not match its count")
	errBlockOrder  = errors.New("a block's keys do not ascend")
)

func (b Block[K]) parts() (n int, tails, coded []byte) {
	rest, at := binary.Uvarint(b.Body)
	n, coded = int(rest)+1, b.Body[at:]
	if IsWide[K]() {
		return n, coded[:8*n], coded[8*n:]
	}
	return n, nil, coded
}
