package flat

import (
	"fmt"
	"math"
	"slices"

	"github.com/hicam/hicam/internal/intern"
	"github.com/hicam/hicam/wire"
)

// keyTable tracks the strings that are used as tag keys. A protobuf table may
// hold one text twice, so keys are compared by text the first time they occur.
type keyTable struct {
	texts intern.Table
	first []uint32 // by id in texts: the first index that had the text
	uses  []keyUse // by index into Strings
}

type keyUse struct {
	first     uint32 // 1 + the first index with this text; 0 until it is used as a key
	lastList  uint32 // the last list of tags that had the key
	inherited uint32 // the size of the batch's tag with this key
}

// tagTotal is the number and size of a point's tags, the batch's included.
type tagTotal struct{ count, bytes int }

// check enforces what is common to both encodings, and drops empty tags.
func (b *Batch) check() error {
	if len(b.ID) > wire.MaxIDBytes {
		return in("id", tooLong(len(b.ID), wire.MaxIDBytes))
	}
	if b.HasTime && b.TimeMS < 0 {
		return in("time", problem("it is before 1970; leave it out to mean the arrival time"))
	}
	b.keys.texts.Reset()
	b.keys.first = b.keys.first[:0]
	b.keys.uses = slices.Grow(b.keys.uses[:0], len(b.Strings))[:len(b.Strings)]
	clear(b.keys.uses)

	kept, inherited, err := b.checkTags(b.Tags, 1, tagTotal{})
	if err != nil {
		return in("tags", err)
	}
	b.Tags = b.Tags[:kept]
	for _, t := range b.Tags {
		b.keys.uses[t.Key].inherited = uint32(len(b.Strings[t.Key]) + len(b.Strings[t.Value]))
	}

	return b.checkPoints(inherited)
}

func (b *Batch) checkPoints(inherited tagTotal) error {
	// Most points have the keys of the one before, and only their values are new.
	var known []Tag
	var expanded int64
	withoutValues, groups := inherited.bytes, b.groups
	for i := 0; i < len(b.Points); i++ {
		p := &b.Points[i]
		tags := b.PointTags(p)
		size, ok := b.valueBytes(tags, known)
		p.LikeLast = ok && i > 0 && p.Name == b.Points[i-1].Name && p.Kind == b.Points[i-1].Kind
		if size += withoutValues; !ok || size > wire.MaxTagBytes {
			kept, total, err := b.checkTags(tags, uint32(i+2), inherited)
			if err != nil {
				return inPoint(b.Points[:i+1], in("tags", err))
			}
			p.tagsTo, known = p.tagsFrom+uint32(kept), tags[:kept]
			values, _ := b.valueBytes(known, known)
			size, withoutValues = total.bytes, total.bytes-values
		}
		if p.Kind != Counter || !b.within(p.Name, wire.MaxNameBytes) {
			if err := b.checkPoint(p); err != nil {
				return inPoint(b.Points[:i+1], err)
			}
		}
		expanded += int64(size + len(b.Strings[p.Name]))

		// A group's other points have the first one's name and keys by construction.
		if len(groups) > 0 && groups[0].first == i {
			rest := b.Points[i+1 : groups[0].end]
			groups = groups[1:]
			if _, same := b.valueBytes(b.PointTags(&rest[0]), known); same && withoutValues+len(known)*wire.MaxTagValueBytes <= wire.MaxTagBytes {
				if size, ok := b.allValueBytes(b.RunTags(rest)); ok {
					expanded += size + int64(len(rest))*int64(withoutValues+len(b.Strings[p.Name]))
					i += len(rest)
				}
			}
		}
	}
	if b.ExpandedBytes = expanded; expanded > wire.MaxExpandedBytes {
		return &Error{TooLarge: true, Problem: fmt.Sprintf(
			"the names and tags of all points, written out in full, are past the limit of %d bytes; split the batch", wire.MaxExpandedBytes)}
	}
	return nil
}

// within reports whether a string exists, and has from 1 to limit bytes.
func (b *Batch) within(index uint32, limit uint) bool {
	return uint(index) < uint(len(b.Strings)) && uint(len(b.Strings[index])-1) < limit
}

// valueBytes adds up the values of tags, if they are valid and have known's keys.
func (b *Batch) valueBytes(tags, known []Tag) (size int, ok bool) {
	if len(tags) != len(known) {
		return 0, false
	}
	for i, t := range tags {
		if t.Key != known[i].Key || !b.within(t.Value, wire.MaxTagValueBytes) {
			return 0, false
		}
		size += len(b.Strings[t.Value])
	}
	return size, true
}

// allValueBytes adds up the values of tags, if they are valid.
func (b *Batch) allValueBytes(tags []Tag) (size int64, ok bool) {
	for _, t := range tags {
		if !b.within(t.Value, wire.MaxTagValueBytes) {
			return 0, false
		}
		size += int64(len(b.Strings[t.Value]))
	}
	return size, true
}

// checkTags moves the tags that have a value to the front, counts them, and
// adds them to total. Each list of a batch has its own number, from 1.
func (b *Batch) checkTags(tags []Tag, list uint32, total tagTotal) (kept int, _ tagTotal, _ error) {
	for _, t := range tags {
		if i := max(t.Key, t.Value); uint(i) >= uint(len(b.Strings)) {
			return 0, total, b.noSuchString(i)
		}
		key, value := b.Strings[t.Key], b.Strings[t.Value]
		if b.keys.uses[t.Key].first == 0 {
			if err := b.keys.add(key, t.Key); err != nil {
				return 0, total, err
			}
		}
		t.Key = b.keys.uses[t.Key].first - 1
		use := &b.keys.uses[t.Key]
		if use.lastList == list {
			return 0, total, problem("the key %q is there twice", key)
		}
		use.lastList = list
		if len(value) > wire.MaxTagValueBytes {
			return 0, total, in(string(key), tooLong(len(value), wire.MaxTagValueBytes))
		}
		if len(value) == 0 {
			continue
		}
		if use.inherited == 0 {
			total.count++
		}
		total.bytes += len(key) + len(value) - int(use.inherited)
		tags[kept] = t
		kept++
	}
	if total.count > wire.MaxTags {
		return 0, total, problem("%d tags, with the batch's, are past the limit of %d", total.count, wire.MaxTags)
	}
	if total.bytes > wire.MaxTagBytes {
		return 0, total, problem("%d bytes of tags, with the batch's, are past the limit of %d", total.bytes, wire.MaxTagBytes)
	}
	return kept, total, nil
}

func (k *keyTable) add(key []byte, index uint32) error {
	if len(key) == 0 {
		return problem("a key is empty")
	}
	if len(key) > wire.MaxNameBytes {
		return problem("the key %q: %v", shorten(key), tooLong(len(key), wire.MaxNameBytes))
	}
	id := k.texts.Add(key)
	if int(id) == len(k.first) {
		k.first = append(k.first, index)
	}
	k.uses[index].first = k.first[id] + 1
	return nil
}

func (b *Batch) checkPoint(p *Point) error {
	if uint(p.Name) >= uint(len(b.Strings)) {
		return in("name", b.noSuchString(p.Name))
	}
	if n := len(b.Strings[p.Name]); n == 0 {
		return in("name", problem("it is empty"))
	} else if n > wire.MaxNameBytes {
		return in("name", tooLong(n, wire.MaxNameBytes))
	}
	switch p.Kind {
	case Gauge:
		if v := p.Reading(); math.IsNaN(v) || math.IsInf(v, 0) {
			return in("value", problem("%v is not a finite number", v))
		}
	case Histogram:
		return in("buckets", checkBuckets(b.Buckets(p)))
	}
	return nil
}

func checkBuckets(buckets []Bucket) error {
	if len(buckets) > wire.MaxBuckets {
		return problem("%d buckets are past the limit of %d", len(buckets), wire.MaxBuckets)
	}
	for i, k := range buckets {
		switch {
		case math.IsNaN(k.LE) || math.IsInf(k.LE, -1):
			return at(i, in("le", problem("%v is not an upper bound", k.LE)))
		case k.GT > k.LE || math.IsInf(k.GT, 1):
			return at(i, in("gt", problem("%v is not a lower bound for le %v", k.GT, k.LE)))
		case k.Count < 0:
			return at(i, in("count", problem("%d is negative; send the number of new observations", k.Count)))
		}
	}
	return nil
}

func (b *Batch) noSuchString(index uint32) error {
	return problem("index %d is past the table of %d strings", index, len(b.Strings))
}

func tooLong(n, limit int) error { return problem("%d bytes are past the limit of %d", n, limit) }

func checkVersion(v int64) error {
	if v != wire.BatchVersion {
		return problem("this reducer reads version %d of the batch format, not %d", wire.BatchVersion, v)
	}
	return nil
}
