package stream

import (
	"io"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// Intersection is the keys in all of the nodes, of which there is at least one.
func Intersection[K block.Key](nodes []Node[K]) Node[K] {
	return combine(nodes, func(cursors []cursor[K]) cursor[K] {
		c := cursors[0]
		for _, other := range cursors[1:] {
			c = &filter[K]{from: c, other: input[K]{source: other}, want: true}
		}
		return c
	})
}

// Difference is the keys in from and not in minus.
func Difference[K block.Key](from, minus Node[K]) Node[K] {
	return combine([]Node[K]{from, minus}, func(cursors []cursor[K]) cursor[K] {
		return &filter[K]{from: cursors[0], other: input[K]{source: cursors[1]}}
	})
}

// A filter keeps the keys of from whose presence in other is as wanted.
type filter[K block.Key] struct {
	from  cursor[K]
	other input[K]
	want  bool
}

func (f *filter[K]) Append(dst []K) ([]K, error) {
	all, err := f.from.Append(dst)
	if err == io.EOF {
		err = f.drain()
	}
	if err != nil {
		return dst, err
	}
	n, other := len(dst), f.other.keys
	for _, k := range all[n:] {
		for {
			for len(other) > 0 && block.Less(other[0], k) {
				other = other[1:]
			}
			if len(other) > 0 || f.other.source == nil {
				break
			}
			f.other.keys = nil
			if err := f.other.fill(1); err != nil {
				return dst, err
			}
			other = f.other.keys
		}
		if (len(other) > 0 && other[0] == k) == f.want {
			all[n] = k
			n++
		}
	}
	f.other.keys = other
	return all[:n], nil
}

// drain reads the rest of other for its errors' sake, and returns io.EOF if it has none.
func (f *filter[K]) drain() error {
	for f.other.source != nil {
		f.other.keys = nil
		if err := f.other.fill(1); err != nil {
			return err
		}
	}
	return io.EOF
}
