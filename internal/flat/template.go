package flat

import "bytes"

// template is a counter's JSON with its name, tag values and value cut out. One
// program wrote all the counters of a batch, so the next one usually has the same
// text around its own, and comparing that is quicker than parsing it again.
type template struct {
	holes []hole
	rest  []byte // after the last hole; nil until a counter has been read whole
	from  int    // while one is read: where its next literal text starts
}

type hole struct {
	before []byte
	kind   holeKind
	key    uint32 // of a tag
}

type holeKind uint8

const (
	nameHole holeKind = iota
	tagHole
	valueHole
)

// cutOut notes that the scanner has just read, from start, a value of a counter.
func (d *jsonDecoder) cutOut(start int, kind holeKind, key uint32) {
	if t := &d.template; t.from > 0 {
		t.holes, t.from = append(t.holes, hole{d.data[t.from:start], kind, key}), d.pos
	}
}

// counter reads a counter by the last one's template, or else makes a new one.
func (d *jsonDecoder) counter() error {
	t, start, tags := &d.template, d.pos, len(d.pointTags)
	if t.rest != nil && d.fillTemplate() {
		return nil
	}
	d.pos, d.pointTags = start, d.pointTags[:tags]
	t.holes, t.from = t.holes[:0], start
	err := d.point(Counter)
	t.rest, t.from = d.data[t.from:d.pos], 0
	return err
}

// fillTemplate gives up on any error, which point then finds and names.
func (d *jsonDecoder) fillTemplate() bool {
	p := Point{Kind: Counter, tagsFrom: uint32(len(d.pointTags))}
	for i := range d.template.holes {
		h := &d.template.holes[i]
		if !d.literal(h.before) {
			return false
		}
		var text []byte
		var err error
		switch {
		case d.peek() == '"' && h.kind != valueHole:
			text, err = d.text()
		case d.peek() != 'n' && h.kind == valueHole:
			p.Value, err = d.integer("")
		default:
			return false // a null is no error, and making one reads the body from its start
		}
		switch {
		case err != nil:
			return false
		case h.kind == nameHole:
			p.Name = d.texts.Add(text)
		case h.kind == tagHole:
			d.pointTags = append(d.pointTags, Tag{h.key, d.texts.Add(text)})
		}
	}
	if p.tagsTo = uint32(len(d.pointTags)); !d.literal(d.template.rest) {
		return false
	}
	d.Points = append(d.Points, p)
	return true
}

func (s *scanner) literal(text []byte) bool {
	if !bytes.HasPrefix(s.data[s.pos:], text) {
		return false
	}
	s.pos += len(text)
	return true
}
