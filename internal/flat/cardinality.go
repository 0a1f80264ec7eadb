package flat

import (
	"fmt"

	"github.com/hicam/hicam/internal/intern"
	"github.com/hicam/hicam/wire"
)

// CheckCardinality enforces the limits on how many different things a decoded batch
// may name. Decoding does not, as they are only for a batch that is not yet acknowledged.
func (b *Batch) CheckCardinality() error {
	if b.keys.texts.Len() > wire.MaxTagKeys {
		return tooMany(wire.MaxTagKeys, "different tag keys")
	}
	if len(b.Sets) > 0 {
		if err := b.checkSets(); err != nil {
			return err
		}
	}
	if min(len(b.Points), len(b.Strings)) <= min(wire.MaxMetricNames, wire.MaxApps) {
		return nil // as nearly every batch does
	}
	names, apps := distinctStrings{batch: b}, distinctStrings{batch: b}
	for i := range b.Points {
		p := &b.Points[i]
		if p.Kind != Set && names.add(p.Name) > wire.MaxMetricNames {
			return tooMany(wire.MaxMetricNames, "different metric names")
		}
	}
	appKey, found := b.keys.texts.Find([]byte("app"))
	if !found {
		return nil
	}
	for i := range b.Points {
		for _, t := range b.PointTags(&b.Points[i]) {
			if t.Key == b.keys.first[appKey] && apps.add(t.Value) > wire.MaxApps {
				return tooMany(wire.MaxApps, "different apps")
			}
		}
	}
	return nil
}

func (b *Batch) checkSets() error {
	names, common, size := distinctStrings{batch: b}, b.tagBytes(b.Tags), 0
	for i := range b.Points {
		p := &b.Points[i]
		if p.Kind != Set {
			continue
		}
		if names.add(p.Name) > wire.MaxSetNames {
			return tooMany(wire.MaxSetNames, "different set names")
		}
		size += common + b.tagBytes(b.PointTags(p))
		if size > wire.MaxSetTagBytes {
			return tooMany(wire.MaxSetTagBytes, "bytes of tags on its sets, counting the batch's own for each")
		}
	}
	return nil
}

func (b *Batch) tagBytes(tags []Tag) (size int) {
	for _, t := range tags {
		size += len(b.Strings[t.Key]) + len(b.Strings[t.Value])
	}
	return size
}

// distinctStrings counts by text, as a protobuf table may hold one text twice.
type distinctStrings struct {
	batch *Batch
	texts intern.Table
	last  uint32 // 1 + the index that was added last
}

// add returns the number of different strings so far.
func (d *distinctStrings) add(index uint32) int {
	if d.last != index+1 {
		d.texts.Add(d.batch.Strings[index])
		d.last = index + 1
	}
	return d.texts.Len()
}

func tooMany(limit int, what string) error {
	return &Error{TooLarge: true, Problem: fmt.Sprintf("the batch is past the limit of %d %s; split it", limit, what)}
}
