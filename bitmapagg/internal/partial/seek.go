package partial

import (
	"io"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// A Seeker looks up ascending keys in a File. It reads only the frames, and decodes only the
// blocks, that they fall in. It must not be used after an error.
type Seeker[K block.Key] struct {
	file    *File
	reader  *Reader[K] // nil before the first read
	keys    []K        // the unpassed end of decoded
	decoded []K
	ended   bool
}

// NewSeeker reads nothing yet.
func NewSeeker[K block.Key](f *File) *Seeker[K] { return &Seeker[K]{file: f, ended: f.Count == 0} }

// Has reports whether the file has k, which is greater than the keys of earlier calls.
func (s *Seeker[K]) Has(k K) (bool, error) {
	for len(s.keys) == 0 || block.Less(s.keys[len(s.keys)-1], k) {
		if s.ended || k[0] < s.file.First || k[0] > s.file.Last {
			return false, nil
		}
		err := s.approach(k[0])
		if err == nil {
			s.decoded, err = s.reader.NextKeys(s.decoded[:0])
		}
		if s.keys, s.ended = s.decoded, err == io.EOF; err != nil && !s.ended {
			return false, err
		}
	}
	if block.Less(s.keys[0], k) {
		s.keys = s.keys[block.Search(s.keys, k):]
	}
	return s.keys[0] == k, nil
}

// approach passes over blocks whose keys all have heads below head.
func (s *Seeker[K]) approach(head uint64) error {
	if s.reader != nil && s.reader.skipInFrame(head) {
		return nil
	}
	index, err := s.file.find(head)
	if err != nil || s.reader != nil && index <= s.reader.frame.Index {
		return err
	}
	next := readerAt[K](s.file, index)
	if s.reader != nil {
		next.buf = s.reader.buf
	}
	s.reader = next
	return next.skipBelow(head)
}

// skipInFrame stops at the frame's last block that starts below head, and reports whether a
// later block of the frame shows that no other frame need be searched.
func (r *Reader[K]) skipInFrame(head uint64) bool {
	for {
		ahead := r.frame
		b, _ := ahead.Next() // a fault recurs in the next call, and again when it is read
		after := ahead
		if next, err := ahead.Next(); err != nil || next.Head >= head {
			return err == nil
		}
		r.frame = after
		r.count += uint64(b.Len())
	}
}
