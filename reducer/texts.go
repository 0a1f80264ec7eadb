package reducer

import (
	"slices"

	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/internal/intern"
)

// textID is an index into a batch's texts: first its own strings, in place, then
// the words below, then what is derived from them.
type textID = uint32

// text is a string, with what has been worked out about it in this batch. That
// is how a path that 1,000 points share is hashed and parsed once.
type text struct {
	bytes []byte
	// The text's id in the last group that it went into: [0] the group of series
	// without an app, and [1] an app's. Most batches meet no others.
	in [2]struct{ group, id uint32 }
	// The results of look-ups, plus 1; 0 if they have not been made.
	memo [lookups]uint32
}

// The look-ups that a text remembers.
const (
	shapeOfName = iota
	groupOfApp
	datasetOfPath
	zoneOfPath
	zoneOfHost
	ownerOfUser
	ownerOfApp
	lookups
)

// word is a text that every batch may need.
type word uint8

const (
	noText word = iota
	otherText
	unknownText
	trueText
	falseText
	pathKey
	datasetKey
	zoneKey
	ownerKey
	srcZoneKey
	dstZoneKey
	crossZoneKey
)

var words = [...][]byte{
	noText: nil, otherText: []byte("(other)"), unknownText: []byte("unknown"), trueText: []byte("true"), falseText: []byte("false"),
	pathKey: []byte("path"), datasetKey: []byte("dataset"), zoneKey: []byte("zone"), ownerKey: []byte("owner"),
	srcZoneKey: []byte("src_zone"), dstZoneKey: []byte("dst_zone"), crossZoneKey: []byte("cross_zone"),
}

// texts is the table for the batch that is being reduced. Its spare capacity is
// all zero, and so is all of it between batches.
type texts struct {
	all       []text
	firstWord textID

	zones   intern.Table // those that paths were found in
	zoneIDs []textID     // by id in zones
}

func (t *texts) reset(b *flat.Batch) {
	t.all = slices.Grow(t.all[:0], len(b.Strings))[:len(b.Strings)]
	for i, s := range b.Strings {
		t.all[i].bytes = s
	}
	t.zones.Reset()
	t.zoneIDs = t.zoneIDs[:0]
	t.firstWord = textID(len(t.all))
	for _, w := range words {
		t.add(w)
	}
}

func (t *texts) add(s []byte) textID {
	n := len(t.all)
	t.all = slices.Grow(t.all, 1)[:n+1]
	t.all[n].bytes = s
	return textID(n)
}

// addZone is add, but gives all paths of a zone the same text.
func (t *texts) addZone(zone []byte) textID {
	i := t.zones.Add(zone)
	if int(i) == len(t.zoneIDs) {
		t.zoneIDs = append(t.zoneIDs, t.add(zone))
	}
	return t.zoneIDs[i]
}

func (t *texts) word(w word) textID { return t.firstWord + textID(w) }

func (t *texts) bytes(id textID) []byte { return t.all[id].bytes }

// lookUp returns find's result for a text, as a text, calling it once a batch.
func (t *texts) lookUp(id textID, which int, find func([]byte) []byte) textID {
	if t.all[id].memo[which] == 0 {
		result := t.add(find(t.all[id].bytes))
		t.all[id].memo[which] = result + 1
	}
	return t.all[id].memo[which] - 1
}
