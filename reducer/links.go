package reducer

import "github.com/hicam/hicam/internal/flat"

// Where zones are configured, the points of a run differ in more tags than a
// series holds itself: in src_zone, dst_zone and cross_zone too. But those follow
// from op and the zone of the path, of which a run has few pairs. So they are
// derived once for each pair, and a point only looks up which is its own.
const maxLinks = 32

// link is one such pair, with a path that is in its zone.
type link struct{ zone, op, path textID }

// runLinks is the links of the run at hand.
type runLinks struct {
	all []link
	of  [maxRun]uint8 // by point: a place in all
}

func isLinkSlot(s slot) bool {
	return s >= derivedSlots+slot(srcZoneKey-datasetKey) && s < batchSlots
}

// linked reports whether the shape derives a link, and from nothing that differs
// between its points but path and op.
func (d *derivation) linked() bool {
	return d.newSrcZone|d.newDstZone|d.newCrossZone != emptySlot &&
		min(d.path, d.op) >= pointSlots && max(d.host, d.zone, d.srcZone, d.dstZone) < pointSlots
}

// findLinks fills f.links for as many of n points as it has room for, and returns
// their number.
func (f *folder) findLinks(d *derivation, tags []flat.Tag, n int) int {
	links, stride := f.links.all[:0], len(tags)/n
	// Pairs that share a place here are listed again and again, which only ends the run early.
	var places [256]uint8
	for i := range n {
		own := tags[i*stride:]
		path, op := own[d.path-pointSlots].Value, own[d.op-pointSlots].Value
		zone := f.zoneOf(path)
		place := &places[(zone<<16^op)*0x9E3779B1>>24]
		if *place == 0 || links[*place-1].zone != zone || links[*place-1].op != op {
			if len(links) == maxLinks {
				n = i
				break
			}
			links = append(links, link{zone, op, path})
			*place = uint8(len(links))
		}
		f.links.of[i] = *place - 1
	}
	f.links.all = links
	return n
}

// fillLinks gives n points the contexts of their links, and those of their own
// values that the link decides. It returns the most text that any link's row has.
func (f *folder) fillLinks(g *group, o *output, d *derivation, n int) (textBytes int) {
	var contexts [maxLinks]uint32
	var own [ownValues][maxLinks]uint32
	for i, link := range f.links.all {
		f.row[d.path], f.row[d.op] = link.path, link.op
		f.deriveLink(d)
		contexts[i], _ = f.locateContext(g, &o.exact, true)
		textBytes = max(textBytes, f.textBytes(o, &o.exact))
		for column, s := range o.exact.own {
			if isLinkSlot(s) {
				own[column][i], _ = f.idIn(g, f.row[s], true)
			}
		}
	}
	spread := func(to []uint32, byLink *[maxLinks]uint32) {
		for i := range to {
			to[i] = byLink[f.links.of[i]%maxLinks]
		}
	}
	spread(f.contexts[:n], &contexts)
	for column, s := range o.exact.own {
		if isLinkSlot(s) {
			spread(f.own[column][:n], &own[column])
		}
	}
	return textBytes
}
