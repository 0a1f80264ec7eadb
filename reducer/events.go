package reducer

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/wire"
)

// As base64, beside the longest tags with every byte escaped, a partial of this
// size stays within wire.MaxEventBytes.
const maxPartialBytes = 256 << 10

// An event is about this much longer than its name, tags and members.
const eventOverhead = 200

var kinds = [...]wire.Kind{
	flat.Counter: wire.KindCounter, flat.Gauge: wire.KindGauge, flat.Histogram: wire.KindHistogram, flat.Set: wire.KindSet,
}

// eventEncoder turns groups into the JSON of wire.Event. It quotes each of a
// group's strings once, which encoding/json would do for every event.
type eventEncoder struct {
	windowMS      int64
	metrics, sets *blockWriter

	quoted  bytes.Buffer
	quotes  []int // string id is quoted[quotes[id]:quotes[id+1]-1]
	schemas []eventSchema
	event   []byte
}

type eventSchema struct {
	kind   flat.Kind
	window int64
	head   []byte   // an event from its kind to the brace that opens its tags
	keys   [][]byte // quoted
}

func (e *eventEncoder) group(g *group) error {
	if err := e.quoteStrings(g); err != nil {
		return err
	}
	e.schemas = e.schemas[:0]
	for id := range uint32(g.schemas.Len()) {
		e.schemas = append(e.schemas, e.parseSchema(g.schemas.Key(id)))
	}
	for _, list := range [][]series{g.retired, g.series.all} {
		for _, s := range list {
			if err := e.series(g, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *eventEncoder) quoteStrings(g *group) error {
	e.quoted.Reset()
	e.quotes = append(e.quotes[:0], 0)
	quoter := json.NewEncoder(&e.quoted) // ends each with a newline
	quoter.SetEscapeHTML(false)
	var s string
	for id := range uint32(g.strings.Len()) {
		s = string(g.strings.Key(id))
		if err := quoter.Encode(&s); err != nil {
			return err
		}
		e.quotes = append(e.quotes, e.quoted.Len())
	}
	return nil
}

func (e *eventEncoder) quote(id uint32) []byte {
	return e.quoted.Bytes()[e.quotes[id] : e.quotes[id+1]-1]
}

func nextID(ids []byte) (id uint32, rest []byte) {
	v, n := binary.Uvarint(ids)
	return uint32(v), ids[n:]
}

func (e *eventEncoder) parseSchema(schema []byte) eventSchema {
	parts, keyIDs := splitSchema(schema)
	kind, window := flat.Kind(parts.kind), parts.window
	head := fmt.Appendf(nil, `"kind":"%s","name":%s,"window_start":%d,"window_ms":%d,`, kinds[kind], e.quote(parts.name), window, e.windowMS)
	if kind == flat.Set {
		head = fmt.Appendf(head, `"ids":"%s",`, bitmapagg.IDType(parts.ids))
	}
	keys := make([][]byte, 0, len(keyIDs))
	for len(keyIDs) > 0 {
		var key uint32
		key, keyIDs = nextID(keyIDs)
		keys = append(keys, e.quote(key))
	}
	return eventSchema{kind, window, append(head, `"tags":{`...), keys}
}

func (e *eventEncoder) series(g *group, s series) error {
	context, own := s.key.parts()
	id, shared := nextID(g.contexts.Key(context))
	schema, cell := &e.schemas[id], s.cell
	out := append(e.event[:0], schema.head...)
	for i, key := range schema.keys {
		var valueID uint32
		if n := g.ownColumns[id].index(i); n >= 0 {
			valueID = own[n]
		} else {
			valueID, shared = nextID(shared)
		}
		if value := e.quote(valueID); len(value) > len(`""`) {
			out = append(append(append(append(out, key...), ':'), value...), ',')
		}
	}
	out = append(bytes.TrimSuffix(out, []byte(",")), "},"...)

	switch schema.kind {
	case flat.Counter:
		out = strconv.AppendInt(append(out, `"value":`...), cell, 10)
	case flat.Gauge:
		a := g.gauges[cell-1]
		out = fmt.Appendf(out, `"min":%v,"max":%v,"sum":%v,"count":%d`, a.min, a.max, a.sum, a.count)
	case flat.Histogram:
		out = appendBuckets(append(out, `"buckets":`...), g.histograms[cell-1])
	case flat.Set:
		return e.set(append(out, `"partial":"`...), g.sets[cell-1], schema.window)
	}
	e.event = out
	return e.metrics.add(out, schema.window, schema.window+e.windowMS)
}

func (e *eventEncoder) set(head []byte, s *bitmapagg.Set, window int64) error {
	for partial := range s.Split(maxPartialBytes) {
		e.event = append(base64.StdEncoding.AppendEncode(head, partial), '"')
		head = e.event[:len(head)]
		if err := e.sets.add(e.event, window, window+e.windowMS); err != nil {
			return err
		}
	}
	return nil
}

func appendBuckets(out []byte, buckets []flat.Bucket) []byte {
	out = append(out, '[')
	for _, k := range buckets {
		out = append(out, '{')
		if !math.IsNaN(k.GT) {
			out = appendBound(out, `"gt":`, k.GT)
		}
		out = appendBound(out, `"le":`, k.LE)
		out = append(strconv.AppendInt(append(out, `"count":`...), k.Count, 10), "},"...)
	}
	return append(bytes.TrimSuffix(out, []byte(",")), ']')
}

func appendBound(out []byte, field string, bound float64) []byte {
	out = append(out, field...)
	if math.IsInf(bound, 0) {
		return fmt.Appendf(out, `"%v",`, bound) // "+Inf" or "-Inf"
	}
	return append(strconv.AppendFloat(out, bound, 'g', -1, 64), ',')
}
