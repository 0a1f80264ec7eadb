package flat

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"strings"
	"time"
)

// The fields that each kind of object may have.
var (
	batchFields  = []string{"v", "id", "time", "tags", "counters", "gauges", "histograms", "sets"}
	bucketFields = []string{"le", "count", "gt"}
	pointFields  = [...][]string{
		Counter:   {"name", "value", "tags"},
		Gauge:     {"name", "value", "tags"},
		Histogram: {"name", "buckets", "tags"},
		Set:       {"name", "members", "tags", "ids", "partial"},
	}
)

// DecodeJSON replaces the batch with the one that body holds as JSON.
func (b *Batch) DecodeJSON(body []byte) error {
	b.reset()
	d := jsonDecoder{Batch: b, scanner: scanner{data: bytes.TrimPrefix(body, []byte("\uFEFF")), arena: &b.unescaped}}
	if err := d.fields(batchFields, 0, d.batchField); err != nil {
		return err
	}
	if d.peek(); d.pos < len(d.data) {
		return d.unexpected("the end of the body (one batch a request)")
	}
	for id := range uint32(b.texts.Len()) {
		b.Strings = append(b.Strings, b.texts.Key(id))
	}
	return b.check()
}

type jsonDecoder struct {
	*Batch
	scanner
	template template
}

// fields reads an object that may have the given fields, once each, and must
// have the first few of them. A null is the same as no such field.
func (d *jsonDecoder) fields(known []string, required int, read func(field string) error) error {
	var seen, given uint
	err := d.object(func(key []byte) error {
		i := 0
		for i < len(known) && known[i] != string(key) {
			i++
		}
		if i == len(known) {
			return problem("unknown field %q; the fields here are %s", shorten(key), strings.Join(known, ", "))
		}
		if seen&(1<<i) != 0 {
			return in(known[i], problem("the field is there twice"))
		}
		seen |= 1 << i
		if d.null() {
			return nil
		}
		given |= 1 << i
		return in(known[i], read(known[i]))
	})
	for i := 0; err == nil && i < required; i++ {
		if given&(1<<i) == 0 {
			return in(known[i], problem("the field is missing"))
		}
	}
	return err
}

func (d *jsonDecoder) batchField(field string) (err error) {
	switch field {
	case "v":
		v, err := d.integer("")
		if err != nil {
			return err
		}
		return checkVersion(v)
	case "id":
		d.ID, err = d.text()
		return err
	case "time":
		return d.time()
	case "tags":
		return d.tags(&d.Tags)
	}
	if field == sections[Counter] {
		return d.entries(d.counter)
	}
	kind := Kind(slices.Index(sections[:], field))
	return d.entries(func() error { return d.point(kind) })
}

// entries reads an array whose elements count towards the batch's limit.
func (d *jsonDecoder) entries(read func() error) error {
	return d.array(func() error {
		if err := read(); err != nil || !d.full() {
			return err
		}
		return tooManyEntries()
	})
}

func (d *jsonDecoder) time() error {
	text, err := d.text()
	if err != nil {
		return err
	}
	// RFC 3339 allows lower case, and a space for the T; Go does not.
	t, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(string(text)), " ", "T", 1))
	if err != nil {
		return problem("%q is not an RFC 3339 time such as 2026-12-25T10:00:30Z", shorten(text))
	}
	d.TimeMS, d.HasTime = t.UnixMilli(), true
	return nil
}

func (d *jsonDecoder) tags(tags *[]Tag) error {
	return d.object(func(key []byte) (err error) {
		var value []byte
		keyID := d.texts.Add(key)
		if !d.null() {
			start := d.pos
			if value, err = d.text(); err != nil {
				return in(shorten(key), err)
			}
			d.cutOut(start, tagHole, keyID)
		}
		*tags = append(*tags, Tag{keyID, d.texts.Add(value)})
		if d.full() {
			return tooManyEntries()
		}
		return nil
	})
}

func (d *jsonDecoder) point(kind Kind) error {
	p := Point{Kind: kind, tagsFrom: uint32(len(d.pointTags))}
	bucketsFrom, set := len(d.buckets), SetPoint{membersFrom: len(d.members)}
	required := 1
	if kind == Counter || kind == Gauge {
		required = 2
	}
	err := d.fields(pointFields[kind], required, func(field string) (err error) {
		start := d.pos
		switch field {
		case "name":
			name, err := d.text()
			p.Name = d.texts.Add(name)
			d.cutOut(start, nameHole, 0)
			return err
		case "tags":
			return d.tags(&d.pointTags)
		case "value":
			if kind == Counter {
				p.Value, err = d.integer("; send fractions as a gauge")
				d.cutOut(start, valueHole, 0)
				return err
			}
			v, err := d.float()
			p.Value = int64(math.Float64bits(v))
			return err
		case "buckets":
			return d.entries(d.bucket)
		}
		return d.setField(&set, field)
	})
	p.tagsTo = uint32(len(d.pointTags))
	switch kind {
	case Histogram:
		p.Value = d.bucketsSince(bucketsFrom)
	case Set:
		p.Value, set.membersTo = int64(len(d.Sets)), len(d.members)
		d.Sets = append(d.Sets, set)
	}
	d.Points = append(d.Points, p)
	return err
}

func (d *jsonDecoder) bucket() error {
	k := Bucket{GT: math.NaN()}
	err := d.fields(bucketFields, 2, func(field string) (err error) {
		switch field {
		case "le":
			k.LE, err = d.float()
		case "gt":
			k.GT, err = d.float()
		default:
			k.Count, err = d.integer("")
		}
		return err
	})
	d.buckets = append(d.buckets, k)
	return err
}

func (d *jsonDecoder) setField(s *SetPoint, field string) (err error) {
	switch field {
	case "ids":
		s.IDs, err = d.text()
		return err
	case "members":
		return d.entries(d.member)
	}
	text, err := d.text()
	if err != nil {
		return err
	}
	if s.Partial, err = base64.StdEncoding.AppendDecode(nil, text); err != nil {
		return problem("%v", err)
	}
	return nil
}

// member refuses 1.0 and 1e18: such an id has been through a float, and may
// have lost digits on the way.
func (d *jsonDecoder) member() error {
	quoted := d.peek() == '"'
	text, err := d.scalar("a string or an integer")
	if err == nil && !quoted && bytes.ContainsAny(text, ".eE") {
		return problem("%s is not written as an integer; send the id as a string", shorten(text))
	}
	d.members = append(d.members, text)
	return err
}
