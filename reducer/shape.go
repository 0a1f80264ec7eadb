package reducer

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/wire"
)

// slot is a place in the row, which holds the tag values of the point at hand.
type slot uint8

const (
	emptySlot    slot = iota // always the empty text, so it stands for "no such tag"
	otherSlot                // always "(other)"
	derivedSlots             // from dataset to cross_zone
	batchSlots   = derivedSlots + slot(crossZoneKey-datasetKey) + 1
	pointSlots   = batchSlots + wire.MaxTags
)

// column is a tag's key, and the slot of its value.
type column struct {
	key    textID
	slot   slot
	varies bool // the value may differ between the points of a batch
}

// shape is the work for all points of a batch that have the same kind, name
// and tag keys. Rules are resolved for a shape, and not for each point.
type shape struct {
	kind       flat.Kind
	ids        bitmapagg.IDType
	tags       []flat.Tag // of its first point; only the keys count
	derivation derivation
	outputs    []output
}

// output is one rule, applied to one shape.
type output struct {
	kind   flat.Kind
	ids    bitmapagg.IDType
	name   textID
	member slot // of the tag that a distinct rule collects
	hasApp bool
	exact  layout
	folded foldedLayouts
}

// A batch with more shapes than this works some of them out again.
const maxShapes = 4096

// shapeOf returns the point's shape, which is valid until the next call.
func (f *folder) shapeOf(p *flat.Point, tags []flat.Tag, ids bitmapagg.IDType) *shape {
	if last := int(f.texts.all[p.Name].memo[shapeOfName]) - 1; last >= 0 && last < len(f.shapes) {
		if s := &f.shapes[last]; f.shapeNames[last] == p.Name && s.kind == p.Kind && s.ids == ids && sameKeys(s.tags, tags) {
			return s
		}
	}
	f.key = binary.AppendUvarint(append(f.key[:0], byte(p.Kind), byte(ids)), uint64(p.Name))
	for _, t := range tags {
		f.key = binary.AppendUvarint(f.key, uint64(t.Key))
	}
	i, found := f.shapeKeys.Find(f.key)
	if !found {
		if len(f.shapes) == maxShapes {
			f.forgetShapes()
		}
		i = f.shapeKeys.Insert(f.key)
		f.shapes = append(f.shapes, f.plan(p, tags, ids))
		f.shapeNames = append(f.shapeNames, p.Name)
	}
	f.texts.all[p.Name].memo[shapeOfName] = i + 1
	return &f.shapes[i]
}

func (f *folder) forgetShapes() {
	f.shapeKeys.Reset()
	clear(f.shapes)
	f.shapes, f.shapeNames, f.outputs, f.layouts = f.shapes[:0], f.shapeNames[:0], f.outputs[:0], f.layouts[:0]
}

func sameKeys(a, b []flat.Tag) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i].Key != b[i].Key {
			return false
		}
	}
	return true
}

func (f *folder) plan(p *flat.Point, tags []flat.Tag, ids bitmapagg.IDType) shape {
	f.columns = f.columns[:0]
	for i, t := range tags {
		f.columns = append(f.columns, column{t.Key, pointSlots + slot(i), true})
	}
	for i, t := range f.batch.Tags {
		if !slices.ContainsFunc(tags, func(own flat.Tag) bool { return own.Key == t.Key }) {
			f.columns = append(f.columns, column{t.Key, batchSlots + slot(i), false})
		}
	}
	s := shape{kind: p.Kind, ids: ids, tags: tags, derivation: f.planDerivation()}
	f.sort(f.columns)

	first := len(f.outputs)
	f.matching = f.rules.appendMatching(f.matching[:0], f.texts.bytes(p.Name))
	for _, rule := range f.matching {
		o := output{kind: p.Kind, ids: ids, name: p.Name, hasApp: keeps(rule, []byte("app"))}
		if rule.Distinct != "" {
			if o.kind, o.ids, o.member = flat.Set, bitmapagg.Hash64, f.slotOf(rule.Distinct); o.member == emptySlot {
				continue
			}
		}
		if rule.As != "" {
			o.name = f.texts.add([]byte(rule.As))
		}
		o.exact.columns = f.planColumns(rule)
		f.outputs = append(f.outputs, o)
	}
	s.outputs = f.outputs[first:]
	return s
}

func (f *folder) planColumns(rule *config.Rule) []column {
	first := len(f.layouts)
	for _, c := range f.columns {
		if keeps(rule, f.texts.bytes(c.key)) {
			f.layouts = append(f.layouts, c)
		}
	}
	return f.layouts[first:]
}

func (f *folder) sort(columns []column) {
	slices.SortFunc(columns, func(a, b column) int { return bytes.Compare(f.texts.bytes(a.key), f.texts.bytes(b.key)) })
}

// slotOf returns where the shape being planned has a tag, or emptySlot.
func (f *folder) slotOf(key string) slot {
	for _, c := range f.columns {
		if string(f.texts.bytes(c.key)) == key {
			return c.slot
		}
	}
	return emptySlot
}
