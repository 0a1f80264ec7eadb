// Package stream evaluates expressions over sets, one range of keys at a time.
//
// The key space is cut into ranges of about equal work. A worker opens a cursor on every
// operand for its range and pulls ascending keys through the operators, so it holds a frame
// and a block or two of each. Operators read all their operands to the end of the range,
// even once the result is known, so that damage is always an error.
package stream

import (
	"context"
	"fmt"
	"io"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/keyset"
	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

// A cursor yields strictly ascending keys. Append adds the next few to dst, perhaps none;
// after the last it returns dst and io.EOF.
type cursor[K block.Key] interface {
	Append(dst []K) ([]K, error)
}

// A span is the heads from lo to hi inclusive.
type span struct{ lo, hi uint64 }

func (s span) within(t span) (_ span, ok bool) {
	s = span{max(s.lo, t.lo), min(s.hi, t.hi)}
	return s, s.lo <= s.hi
}

func (s span) width() float64 { return float64(s.hi-s.lo) + 1 }

// An extent guesses where an operand's keys are: evenly spread over a span.
type extent struct {
	span
	density float64
}

// A Node is an expression. Any number of cursors may be open on it.
type Node[K block.Key] struct {
	open    func(context.Context, span) cursor[K]
	extents []extent // one for each operand that may have keys
}

func leaf[K block.Key](count, first, last uint64, open func(span) cursor[K], name string) Node[K] {
	s := span{first, last}
	return Node[K]{
		extents: []extent{{s, float64(count) / s.width()}},
		open: func(ctx context.Context, s span) cursor[K] {
			return &operand[K]{ctx, open(s), name}
		},
	}
}

// An operand stops when its context does, and puts its name to its errors.
type operand[K block.Key] struct {
	ctx  context.Context
	keys cursor[K]
	name string
}

func (o *operand[K]) Append(dst []K) ([]K, error) {
	if err := o.ctx.Err(); err != nil {
		return dst, err
	}
	dst, err := o.keys.Append(dst)
	if err != nil && err != io.EOF {
		err = fmt.Errorf("%s: %w", o.name, err)
	}
	return dst, err
}

// Memory is the keys of a set, which must not change while the Node is in use.
func Memory[K block.Key](set *keyset.Set[K]) Node[K] {
	first, last := set.Bounds()
	return leaf(set.Count(), first, last, func(s span) cursor[K] { return set.NewReader(s.lo, s.hi) }, "")
}

// File is the keys of a stored partial.
func File[K block.Key](f *partial.File, name string) Node[K] {
	return leaf(f.Count, f.First, f.Last, func(s span) cursor[K] { return partial.NewRange[K](f, s.lo, s.hi) }, name)
}

// Clip is the keys of n with heads from lo to hi inclusive: none if lo > hi.
func Clip[K block.Key](n Node[K], lo, hi uint64) Node[K] {
	var extents []extent
	for _, e := range n.extents {
		if s, ok := e.within(span{lo, hi}); ok {
			extents = append(extents, extent{s, e.density})
		}
	}
	return Node[K]{extents: extents, open: func(ctx context.Context, s span) cursor[K] {
		if s, ok := s.within(span{lo, hi}); ok {
			return n.open(ctx, s)
		}
		return ended[K]{io.EOF}
	}}
}

type ended[K block.Key] struct{ err error }

func (e ended[K]) Append(dst []K) ([]K, error) { return dst, e.err }

// fanIn is the most operands that an operator reads at once.
const fanIn = 256

// combine applies an associative operator. With too many operands it takes a group at a
// time, and keeps each group's result for the range compressed in memory.
func combine[K block.Key](nodes []Node[K], operator func([]cursor[K]) cursor[K]) Node[K] {
	if len(nodes) == 1 {
		return nodes[0]
	}
	if len(nodes) > fanIn {
		var groups []Node[K]
		for ; len(nodes) > 0; nodes = nodes[min(fanIn, len(nodes)):] {
			groups = append(groups, held(combine(nodes[:min(fanIn, len(nodes))], operator)))
		}
		return combine(groups, operator)
	}
	var extents []extent
	for _, n := range nodes {
		extents = append(extents, n.extents...)
	}
	return Node[K]{extents: extents, open: func(ctx context.Context, s span) cursor[K] {
		cursors := make([]cursor[K], len(nodes))
		for i, n := range nodes {
			cursors[i] = n.open(ctx, s)
		}
		return operator(cursors)
	}}
}

// held reads all of a range when it is opened, which frees n's cursors.
func held[K block.Key](n Node[K]) Node[K] {
	return Node[K]{extents: n.extents, open: func(ctx context.Context, s span) cursor[K] {
		var result keyset.Loader[K]
		var keys []K
		for c := n.open(ctx, s); ; result.Append(keys) {
			var err error
			if keys, err = c.Append(keys[:0]); err == io.EOF {
				return result.Finish().NewReader(s.lo, s.hi)
			} else if err != nil {
				return ended[K]{err}
			}
		}
	}}
}
