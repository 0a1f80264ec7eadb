package bitmapagg

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

const (
	defaultMemoryBytes = 512 << 20
	// checkEvery is the number of ids between looks at the budget.
	checkEvery = 256
)

// BuilderOptions bound a [Builder]'s memory. The zero value is fine.
type BuilderOptions struct {
	// MemoryBytes is the most live heap to fill before spilling; 0 or less means 512 MiB.
	// With Go's default collector the process takes up to twice that.
	MemoryBytes int64
	// TempDir is where to spill; empty means [os.TempDir]. It needs about 5.5 bytes an id,
	// or 14 a UUID, and again for each repeat that comes after a spill.
	TempDir string

	_ [0]func() // literals must name their fields, and none is compared, so that more can come
}

// A Builder collects more ids than fit in memory. Whenever they pass its budget it writes
// them, sorted, to a temporary file. That file loses its name before it gets a byte, so on
// Unix its space is freed however the process ends.
//
// A Builder is safe for concurrent use, but adds take turns. To add on several cores, give
// each goroutine a Builder and take the [Union] of their results.
//
// An invalid id is an error that changes nothing. After a failure to spill, every call but
// Close returns that failure.
type Builder struct {
	typ    IDType
	budget int64

	mu        sync.Mutex
	set       *Set // the ids since the last spill
	unchecked int
	spill     spill
	result    Source
	err       error // why no more can be added
}

var (
	errFinished = errors.New("the builder is finished and takes no more ids")
	errClosed   = errors.New("the builder is closed")
)

// NewBuilder returns an empty Builder, which must be closed. It panics where [New] does.
func NewBuilder(t IDType, opts BuilderOptions) *Builder {
	if opts.MemoryBytes <= 0 {
		opts.MemoryBytes = defaultMemoryBytes
	}
	return &Builder{typ: t, budget: opts.MemoryBytes, set: New(t), spill: spill{dir: opts.TempDir}}
}

// Add is as [Set.Add].
func (b *Builder) Add(id string) error {
	return b.change(1, func(s *Set) error { return s.Add(id) })
}

// AddBytes is as [Set.AddBytes].
func (b *Builder) AddBytes(id []byte) error {
	return b.change(1, func(s *Set) error { return s.AddBytes(id) })
}

// AddHashes is as [Set.AddHashes].
func (b *Builder) AddHashes(hashes ...uint64) error {
	return inSteps(b, len(hashes), func(s *Set, from, to int) error { return s.AddHashes(hashes[from:to]...) })
}

// AddIntegers is as [Set.AddIntegers].
func (b *Builder) AddIntegers(ids ...uint64) error {
	return inSteps(b, len(ids), func(s *Set, from, to int) error { return s.AddIntegers(ids[from:to]...) })
}

// AddUUIDs is as [Set.AddUUIDs].
func (b *Builder) AddUUIDs(ids ...[16]byte) error {
	return inSteps(b, len(ids), func(s *Set, from, to int) error { return s.AddUUIDs(ids[from:to]...) })
}

// Merge adds the ids of other, which it does not keep. Different types are an error.
func (b *Builder) Merge(other *Set) error {
	if other.typ != b.typ {
		return mismatch("merge", b.typ, other.typ)
	}
	return b.change(checkEvery, func(s *Set) error {
		if int64(other.MemoryBytes()) > b.budget/2 { // a copy would be spilled soon anyway
			return b.spillSet(other)
		}
		return s.Merge(other)
	})
}

// inSteps keeps one long call from overrunning the budget.
func inSteps(b *Builder, n int, add func(s *Set, from, to int) error) error {
	for from := 0; ; from += checkEvery {
		to := min(n, from+checkEvery)
		if err := b.change(to-from, func(s *Set) error { return add(s, from, to) }); err != nil || to == n {
			return err
		}
	}
}

// change applies add, which brings about n ids, and spills if that passes the budget.
func (b *Builder) change(n int, add func(*Set) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return b.err
	}
	if err := add(b.set); err != nil {
		return err
	}
	if b.unchecked += n; b.unchecked < checkEvery {
		return nil
	}
	if b.unchecked = 0; int64(b.set.MemoryBytes()) <= b.budget {
		return nil
	}
	full := b.set
	b.set = New(b.typ)
	return b.spillSet(full)
}

func (b *Builder) spillSet(s *Set) error {
	if err := b.spill.add(s); err != nil {
		b.err = fmt.Errorf("spilling ids past the memory budget of %d bytes: %w", b.budget, err)
	}
	return b.err
}

// Finish ends the adding and returns all the ids, which can be used until Close.
func (b *Builder) Finish() (Source, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		if b.result, b.err = Union(append(slices.Clone(b.spill.runs), b.set)...); b.err == nil {
			b.err = errFinished
		}
	}
	if b.result == nil {
		return nil, b.err
	}
	return b.result, nil
}

// Close frees the temporary file. Calling it again does nothing.
func (b *Builder) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.set, b.result, b.err = nil, nil, errClosed
	return b.spill.close()
}
