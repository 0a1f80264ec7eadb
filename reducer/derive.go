package reducer

import (
	"bytes"
	"slices"
)

// derivation says which tags a shape's points lack and can be given, and where
// in the row the tags are that those come from. A tag that a sender gave is
// never replaced.
type derivation struct {
	path, host, user, app, op slot
	zone, srcZone, dstZone    slot // given or derived

	// emptySlot for a tag that is not derived.
	newDataset, newZone, newOwner        slot
	newSrcZone, newDstZone, newCrossZone slot
}

// planDerivation adds the derived tags to f.columns.
func (f *folder) planDerivation() derivation {
	d := derivation{path: f.slotOf("path"), host: f.slotOf("host"), user: f.slotOf("user"), app: f.slotOf("app"), op: f.slotOf("op")}
	derive := func(key word, possible bool, from ...slot) slot {
		if !possible || f.slotOf(string(words[key])) != emptySlot {
			return emptySlot
		}
		s := derivedSlots + slot(key-datasetKey)
		f.columns = append(f.columns, column{f.texts.word(key), s, slices.Max(from) >= pointSlots})
		return s
	}
	rules := f.rules
	zoned := d.path != emptySlot && (!rules.hostZones.Empty() || !rules.pathZones.Empty())
	d.newDataset = derive(datasetKey, d.path != emptySlot, d.path)
	d.newZone = derive(zoneKey, d.host != emptySlot && !rules.hostZones.Empty(), d.host)
	d.newOwner = derive(ownerKey, d.user != emptySlot && !rules.userOwners.Empty() || d.app != emptySlot && !rules.appOwners.Empty(), d.user, d.app)
	link := []slot{d.path, d.op, d.host, f.slotOf("zone"), f.slotOf("src_zone"), f.slotOf("dst_zone")}
	d.newSrcZone, d.newDstZone = derive(srcZoneKey, zoned, link...), derive(dstZoneKey, zoned, link...)
	d.newCrossZone = derive(crossZoneKey, zoned, link...)
	d.zone, d.srcZone, d.dstZone = f.slotOf("zone"), f.slotOf("src_zone"), f.slotOf("dst_zone")
	return d
}

// derive fills in the row's derived tags.
func (f *folder) derive(d *derivation) {
	t, row := &f.texts, &f.row
	if d.newDataset != emptySlot {
		row[d.newDataset] = t.lookUp(row[d.path], datasetOfPath, dataset)
	}
	if d.newZone != emptySlot {
		row[d.newZone] = t.lookUp(row[d.host], zoneOfHost, f.rules.hostZones.Lookup)
	}
	if d.newOwner != emptySlot {
		row[d.newOwner] = f.owner(row[d.app], row[d.user])
	}
	if d.newSrcZone|d.newDstZone|d.newCrossZone != emptySlot {
		f.deriveLink(d)
	}
}

// dataset returns path up to its first key=value segment.
func dataset(path []byte) []byte {
	if equals := bytes.IndexByte(path, '='); equals >= 0 {
		path = path[:bytes.LastIndexByte(path[:equals], '/')+1]
	}
	if len(path) > 1 {
		return bytes.TrimSuffix(path, []byte("/"))
	}
	return path
}

// owner prefers the app's, as one user often runs the apps of many teams.
func (f *folder) owner(app, user textID) textID {
	t := &f.texts
	owner := t.word(noText)
	if len(t.bytes(app)) > 0 {
		owner = t.lookUp(app, ownerOfApp, f.rules.appOwners.Lookup)
	}
	if len(t.bytes(owner)) == 0 && len(t.bytes(user)) > 0 {
		owner = t.lookUp(user, ownerOfUser, f.rules.userOwners.Lookup)
	}
	return owner
}

// zoneOf returns the zone of a path's data, or the empty text.
func (f *folder) zoneOf(path textID) textID {
	t := &f.texts
	if t.all[path].memo[zoneOfPath] == 0 {
		zone := t.addZone(f.rules.pathZones.Lookup(t.all[path].bytes))
		t.all[path].memo[zoneOfPath] = zone + 1
	}
	return t.all[path].memo[zoneOfPath] - 1
}

func (f *folder) deriveLink(d *derivation) {
	t, row := &f.texts, &f.row
	orUnknown := func(zone textID) textID {
		if len(t.bytes(zone)) == 0 {
			return t.word(unknownText)
		}
		return zone
	}
	data, compute := orUnknown(f.zoneOf(row[d.path])), orUnknown(row[d.zone])
	src, dst := t.word(unknownText), t.word(unknownText)
	switch string(t.bytes(row[d.op])) {
	case "read":
		src, dst = data, compute
	case "write":
		src, dst = compute, data
	}
	set := func(s slot, value textID) {
		if s != emptySlot {
			row[s] = value
		}
	}
	set(d.newSrcZone, src)
	set(d.newDstZone, dst)

	from, to := t.bytes(row[d.srcZone]), t.bytes(row[d.dstZone])
	cross := trueText
	switch {
	case bytes.Equal(from, words[unknownText]) || bytes.Equal(to, words[unknownText]):
		cross = unknownText
	case bytes.Equal(from, to):
		cross = falseText
	}
	set(d.newCrossZone, t.word(cross))
}
