package reporter

import "github.com/hicam/hicam/internal/handle"

// Counter is a handle on one counter series, for hot paths. It needs no
// release: the Reporter refers to it only while it holds an unreported amount.
// Several handles on the same series add up.
type Counter struct{ counter }

// counter is embedded, and not a field, so that [handle.NewPair] takes a Counter.
type counter = handle.Counter

// Counter returns a new handle on a counter. It does not keep tags.
func (r *Reporter) Counter(name string, tags map[string]string) *Counter {
	var buf [512]byte
	key := r.keys.appendKey(buf[:0], counterKind, 0, name, tags)
	c := new(Counter)
	r.handles.Bind(&c.counter, append([]byte(nil), key...))
	return c
}

// Add adds delta. Up to 2^40 at a time, it neither allocates nor locks.
func (c *Counter) Add(delta int64) { c.counter.Add(delta) }

func (r *Reporter) recordCounter(key []byte, delta int64) {
	_ = r.recordKey(key, sample{kind: counterKind, n: delta}) // only a member can be invalid
}
