package bitmapagg

import (
	"bytes"
	"fmt"
	"io"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

// Split reads one partial from r, and calls each with its ids as disjoint partials of at most
// maxBytes: at least one, even if it is empty. It holds one of them at a time, which each may
// keep. After an error, its own or that of each, they were not all of the ids.
func Split(r io.Reader, maxBytes int, each func(partial []byte) error) error {
	if maxBytes < MinSplitBytes {
		return fmt.Errorf("cannot split into %d bytes: the least limit is %d", maxBytes, MinSplitBytes)
	}
	t, err := readHeader(r)
	if err != nil {
		return err
	}
	if t == UUID {
		return split[block.Wide](r, t, maxBytes, each)
	}
	return split[block.Narrow](r, t, maxBytes, each)
}

func split[K block.Key](src io.Reader, t IDType, maxBytes int, each func([]byte) error) (err error) {
	var (
		buf  bytes.Buffer
		keys []K
	)
	w := partial.NewSliceWriter[K](&buf, t.header(), int64(maxBytes), func() error {
		defer buf.Reset()
		return each(bytes.Clone(buf.Bytes()))
	})
	for r := partial.NewReader[K](src, t.header(), 0); err == nil; {
		if keys, err = r.NextKeys(keys[:0]); err == io.EOF {
			return w.Close()
		} else if err == nil {
			err = w.Append(keys)
		}
	}
	return err
}
