package reducer

import (
	"encoding/binary"
	"slices"
)

// The functions here find the series of the row at hand. Unless they may create,
// they add nothing to the group, not even a string, and fail if it is not there.

// layout is the tags of an output's series, and what is known of them in the
// last group that they went into.
type layout struct {
	columns []column // in the order of their keys

	group, schema uint32
	own           [ownValues]slot
	steady        bool   // the context is the same for all points of the shape
	context       uint32 // plus 1, once a steady one is known
}

func (f *folder) locate(g *group, o *output, l *layout, create bool) *series {
	if l.group != g.number && !f.locateSchema(g, o, l, create) {
		return nil
	}
	context := l.context - 1
	if l.context == 0 {
		var ok bool
		if context, ok = f.locateContext(g, l, create); !ok {
			return nil
		}
	}
	all, side := f.texts.all, g.side()
	a, b, c := &all[f.row[l.own[0]]], &all[f.row[l.own[1]]], &all[f.row[l.own[2]]]
	if a.in[side].group != g.number && !g.intern(a, create) ||
		b.in[side].group != g.number && !g.intern(b, create) ||
		c.in[side].group != g.number && !g.intern(c, create) {
		return nil
	}
	key := makeSeriesKey(context, a.in[side].id, b.in[side].id, c.in[side].id)
	if s := g.series.find(key); s != nil || !create {
		return s
	}
	f.table.textBytes += int64(f.textBytes(o, l))
	return g.series.insert(key)
}

// textBytes estimates the length of the row's event.
func (f *folder) textBytes(o *output, l *layout) int {
	size := eventOverhead + len(f.texts.bytes(o.name))
	for _, c := range l.columns {
		size += len(f.texts.bytes(c.key)) + len(f.texts.bytes(f.row[c.slot]))
	}
	return size
}

// idIn returns a text's id in g.
func (f *folder) idIn(g *group, text textID, create bool) (id uint32, ok bool) {
	t := &f.texts.all[text]
	ok = t.in[g.side()].group == g.number || g.intern(t, create)
	return t.in[g.side()].id, ok
}

// appendID adds a text's id in g to f.key.
func (f *folder) appendID(g *group, text textID, create bool) bool {
	id, ok := f.idIn(g, text, create)
	f.key = binary.AppendUvarint(f.key, uint64(id))
	return ok
}

func (f *folder) locateSchema(g *group, o *output, l *layout, create bool) bool {
	f.key = binary.AppendVarint(append(f.key[:0], byte(o.kind), byte(o.ids)), f.window)
	ok := f.appendID(g, o.name, create)
	for _, c := range l.columns {
		ok = ok && f.appendID(g, c.key, create)
	}
	schema, found := g.schemas.Find(f.key)
	if !ok || !found && !create {
		return false
	}
	if !found {
		schema = g.schemas.Insert(f.key)
		g.ownColumns = append(g.ownColumns, f.chooseOwn(l.columns))
	}
	*l = layout{columns: l.columns, group: g.number, schema: schema, steady: true}
	for i, c := range l.columns {
		if n := g.ownColumns[schema].index(i); n >= 0 {
			l.own[n] = c.slot
		} else if c.varies {
			l.steady = false
		}
	}
	return true
}

// ownColumns says which of a schema's tags its series hold themselves, as 1 +
// their places, or 0. The first shape to have the schema chooses, and all others
// follow it, so a series has one key however its sender arranged the tags.
type ownColumns [ownValues]uint8

func (own ownColumns) index(column int) int { return slices.Index(own[:], uint8(column+1)) }

func (f *folder) chooseOwn(columns []column) (own ownColumns) {
	n := 0
	for _, wantPaths := range []bool{true, false} { // they have the most values
		for i, c := range columns {
			key := string(f.texts.bytes(c.key))
			if c.varies && n < ownValues && (key == "path" || key == "dataset") == wantPaths {
				own[n] = uint8(i + 1)
				n++
			}
		}
	}
	return own
}

func (f *folder) locateContext(g *group, l *layout, create bool) (context uint32, ok bool) {
	f.key = binary.AppendUvarint(f.key[:0], uint64(l.schema))
	for i, c := range l.columns {
		if g.ownColumns[l.schema].index(i) < 0 && !f.appendID(g, f.row[c.slot], create) {
			return 0, false
		}
	}
	if context, ok = g.contexts.Find(f.key); !ok {
		if !create {
			return 0, false
		}
		context = g.contexts.Insert(f.key)
	}
	if l.steady {
		l.context = context + 1
	}
	return context, true
}
