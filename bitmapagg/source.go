package bitmapagg

import (
	"errors"
	"fmt"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/keyset"
	"github.com/hicam/hicam/bitmapagg/internal/stream"
)

// A Source is a [*Set], a [*Stored], or an expression over sources. An expression reads
// nothing until it is given to [Count], [Write], [Load] or [WriteRoaring]. It can be used
// any number of times, also at once; during each use its sets must not change and its files
// must be open.
//
// An expression keeps no result, so one that occurs twice in another is read twice. See
// [MaxExpressionSize].
type Source interface {
	// Type returns the type of the ids.
	Type() IDType

	expression() *expression
}

// MaxExpressionSize is the most sets and operators that an expression may have, each counted
// as often as it occurs. A loop that uses its last result twice doubles the size at each turn;
// it should [Load] or [Write] that result and go on from there.
const MaxExpressionSize = 1 << 20

type operator uint8

const (
	opSet operator = iota
	opStored
	opUnion
	opIntersection
	opDifference
	opSlice
)

type expression struct {
	typ        IDType
	op         operator
	operands   []*expression
	below      int // occurrences of sets and operators in the operands
	set        *Set
	stored     *Stored
	first, end int   // of a slice
	err        error // of a bad slice here or below
}

func (e *expression) Type() IDType            { return e.typ }
func (e *expression) expression() *expression { return e }

func (s *Set) expression() *expression { return &expression{typ: s.typ, op: opSet, set: s} }

func (s *Stored) expression() *expression { return &expression{typ: s.typ, op: opStored, stored: s} }

// Union returns the ids that are in any of the sources. It is an error if there are none,
// or if their types differ.
func Union(sources ...Source) (Source, error) { return combine(opUnion, "merge", sources) }

// Intersection returns the ids that are in all of the sources. It is an error if there are
// none, or if their types differ.
func Intersection(sources ...Source) (Source, error) {
	return combine(opIntersection, "intersect", sources)
}

// Difference returns the ids that are in from and in none of minus. It is an error if their
// types differ.
func Difference(from Source, minus ...Source) (Source, error) {
	return combine(opDifference, "subtract", append([]Source{from}, minus...))
}

// Slice returns the ids of src in the chunks from firstChunk up to but not including
// endChunk. Different ranges never share an id, even in different sets, so their counts can
// be added. Only that part of src is read, so only damage there is found. Unless
// 0 <= firstChunk <= endChunk <= [Chunks], every use of the result is an error.
func Slice(src Source, firstChunk, endChunk int) Source {
	of := src.expression()
	e := &expression{typ: of.typ, op: opSlice, operands: []*expression{of}, below: of.below + 1, first: firstChunk, end: endChunk, err: of.err}
	if firstChunk < 0 || firstChunk > endChunk || endChunk > Chunks {
		e.err = fmt.Errorf("chunk range [%d, %d) is reversed or outside [0, %d)", firstChunk, endChunk, Chunks)
	}
	return e
}

func combine(op operator, verb string, sources []Source) (Source, error) {
	if len(sources) == 0 {
		return nil, errors.New("no sets to " + verb + "; give at least one")
	}
	e := &expression{typ: sources[0].Type(), op: op}
	for _, src := range sources {
		operand := src.expression()
		if operand.err != nil {
			return nil, operand.err
		}
		if operand.typ != e.typ {
			err := mismatch(verb, e.typ, operand.typ)
			if operand.op == opStored {
				err = fmt.Errorf("%s: %w", operand.stored.name, err)
			}
			return nil, err
		}
		// No expression past the limit comes to exist, so the sum cannot overflow.
		if e.below += operand.below + 1; e.below >= MaxExpressionSize {
			return nil, fmt.Errorf("cannot %s: the expression would have more than %d sets and operators, "+
				"counting a shared part at each use; Load that part and use the result", verb, MaxExpressionSize)
		}
		e.operands = append(e.operands, operand)
	}
	return e, nil
}

// keysOf returns the keys of a set whose type has keys of type K.
func keysOf[K block.Key](s *Set) *keyset.Set[K] {
	if keys, ok := any(s.narrow).(*keyset.Set[K]); ok {
		return keys
	}
	return any(s.wide).(*keyset.Set[K])
}

func compile[K block.Key](e *expression) stream.Node[K] {
	switch e.op {
	case opSet:
		return stream.Memory(keysOf[K](e.set))
	case opStored:
		return stream.File[K](e.stored.file, e.stored.name)
	case opUnion:
		return stream.Union(flatten[K](nil, e.operands, opUnion))
	case opIntersection:
		return stream.Intersection(flatten[K](nil, e.operands, opIntersection))
	case opDifference:
		var minus []stream.Node[K]
		for ; e.op == opDifference; e = e.operands[0] {
			minus = flatten(minus, e.operands[1:], opUnion)
		}
		if len(minus) == 0 {
			return compile[K](e)
		}
		return stream.Difference(compile[K](e), stream.Union(minus))
	}
	if e.first == e.end {
		return stream.Clip(compile[K](e.operands[0]), 1, 0)
	}
	return stream.Clip(compile[K](e.operands[0]), uint64(e.first)<<chunkShift, uint64(e.end)<<chunkShift-1)
}

// flatten appends the operands of an associative operator, so that an expression built one
// operand at a time costs no more than one built at once.
func flatten[K block.Key](nodes []stream.Node[K], operands []*expression, op operator) []stream.Node[K] {
	for _, e := range operands {
		if e.op == op {
			nodes = flatten(nodes, e.operands, op)
		} else {
			nodes = append(nodes, compile[K](e))
		}
	}
	return nodes
}
