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
	// The first short strings that filled it. Names and ops are few, and comparing
	// those is quicker than scanning and hashing them.
	usual [2]filling
}

// filling is a string as it stands in the body, and its id.
type filling struct {
	quoted []byte
	id     uint32
}

const maxUsualBytes = 24

type holeKind uint8

const (
	nameHole holeKind = iota
	tagHole
	valueHole
)

// cutOut notes that the scanner has just read, from start, a value of a counter.
func (d *jsonDecoder) cutOut(start int, kind holeKind, key uint32) {
	if t := &d.template; t.from > 0 {
		t.holes, t.from = append(t.holes, hole{before: d.data[t.from:start], kind: kind, key: key}), d.pos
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
		var id uint32
		var err error
		switch {
		case d.peek() == '"' && h.kind != valueHole:
			id, err = d.fill(h)
		case d.peek() != 'n' && h.kind == valueHole:
			p.Value, err = d.integer("")
		default:
			return false // a null is no error, and making one reads the body from its start
		}
		switch {
		case err != nil:
			return false
		case h.kind == nameHole:
			p.Name = id
		case h.kind == tagHole:
			d.pointTags = append(d.pointTags, Tag{h.key, id})
		}
	}
	if p.tagsTo = uint32(len(d.pointTags)); !d.literal(d.template.rest) {
		return false
	}
	d.Points = append(d.Points, p)
	return true
}

// fill reads the string in a hole, and returns its id.
func (d *jsonDecoder) fill(h *hole) (uint32, error) {
	known := 0
	for ; known < len(h.usual) && h.usual[known].quoted != nil; known++ {
		if d.literal(h.usual[known].quoted) {
			return h.usual[known].id, nil
		}
	}
	start := d.pos
	text, err := d.text()
	if err != nil {
		return 0, err
	}
	id := d.texts.Add(text)
	if known < len(h.usual) && d.pos-start <= maxUsualBytes {
		h.usual[known] = filling{d.data[start:d.pos], id}
	}
	return id, nil
}

func (s *scanner) literal(text []byte) bool {
	if !bytes.HasPrefix(s.data[s.pos:], text) {
		return false
	}
	s.pos += len(text)
	return true
}
