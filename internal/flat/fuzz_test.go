package flat

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/big"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/hicam/hicam/internal/batchtest"
	"github.com/hicam/hicam/wire"
)

// The standard libraries are the model, in both directions: a body that we take
// means the same to them, and one that they read is not malformed to us.

func seeds(f *testing.F, encode func(wire.Batch) []byte) {
	rng := rand.New(rand.NewPCG(7, 7))
	for range 30 {
		f.Add(encode(batchtest.Random(rng, 4)))
	}
}

var (
	syntaxError = regexp.MustCompile(`expected (a colon|a comma|a closing quote|an escape|the end of the body).* at line`)
	surrogate   = regexp.MustCompile(`(?i)\\ud[89a-f]`)
)

func FuzzDecodeJSON(f *testing.F) {
	seeds(f, func(b wire.Batch) []byte { return must(json.Marshal(b)) })
	f.Add([]byte(`{"counters":[{"name":"a","tags":{"k":"v","n":null},"value":1},{"name":"b","tags":{"k":"w","n":null},"value":20},{"name":"c","tags":{"k":null,"n":"x"},"value":3}]}`))
	f.Add([]byte(`{"v":1.0,"counters":[{"name":"\ud83d\ude00\/","value":"12e1","tags":null}],"sets":[{"name":"s","members":[-1],"partial":"AAE="}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var b Batch
		err := b.DecodeJSON(body)
		body = bytes.TrimPrefix(body, []byte("\uFEFF"))
		valid := json.Valid(body) && utf8.Valid(body)
		if err != nil {
			if valid && syntaxError.MatchString(err.Error()) && !surrogate.Match(body) {
				t.Fatalf("valid JSON got %v", err)
			}
			return
		}
		if !valid {
			t.Fatal("took invalid JSON")
		}
		if got, want := b.Wire(), modelJSON(body); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
	})
}

// scalar is a string's contents or a number's digits.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if *s = scalar(data); data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	return nil
}

func (s scalar) float() float64 { return must(strconv.ParseFloat(string(s), 64)) }

func (s scalar) integer() int64 {
	if s.float() == 0 {
		return 0 // big.Rat refuses a huge exponent, even on zero
	}
	r, _ := new(big.Rat).SetString(string(s))
	if !r.IsInt() || !r.Num().IsInt64() {
		panic("not an int64: " + s)
	}
	return r.Num().Int64()
}

func withValues(tags map[string]string) map[string]string {
	if maps.DeleteFunc(tags, func(_, v string) bool { return v == "" }); len(tags) == 0 {
		return nil
	}
	return tags
}

func modelJSON(body []byte) wire.Batch {
	var m struct {
		ID                                 string
		Time                               *string
		Tags                               map[string]string
		Counters, Gauges, Histograms, Sets []struct {
			Name, IDs string
			Tags      map[string]string
			Value     scalar
			Members   []scalar
			Partial   []byte
			Buckets   []struct{ GT, LE, Count *scalar }
		}
	}
	must(0, json.Unmarshal(body, &m))
	b := wire.Batch{ID: m.ID, Tags: withValues(m.Tags)}
	if m.Time != nil {
		b.Time = must(time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(*m.Time), " ", "T", 1))).Truncate(time.Millisecond).UTC()
	}
	for _, p := range m.Counters {
		b.Counters = append(b.Counters, wire.Counter{Name: p.Name, Tags: withValues(p.Tags), Value: p.Value.integer()})
	}
	for _, p := range m.Gauges {
		b.Gauges = append(b.Gauges, wire.Gauge{Name: p.Name, Tags: withValues(p.Tags), Value: p.Value.float()})
	}
	for _, p := range m.Histograms {
		h := wire.Histogram{Name: p.Name, Tags: withValues(p.Tags)}
		for _, k := range p.Buckets {
			bucket := wire.Bucket{LE: k.LE.float(), Count: k.Count.integer()}
			if k.GT != nil {
				bucket.GT = new(k.GT.float())
			}
			h.Buckets = append(h.Buckets, bucket)
		}
		b.Histograms = append(b.Histograms, h)
	}
	for _, p := range m.Sets {
		s := wire.Set{Name: p.Name, Tags: withValues(p.Tags), IDs: p.IDs, Partial: append([]byte(nil), p.Partial...)}
		for _, member := range p.Members {
			s.Members = append(s.Members, string(member))
		}
		b.Sets = append(b.Sets, s)
	}
	return b
}

// FuzzDecodeProto also holds the encoder and the decoder to the published .proto.
func FuzzDecodeProto(f *testing.F) {
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{ImportPaths: []string{"../../wire"}}}
	descriptor := must(compiler.Compile(f.Context(), "batch.proto"))[0].Messages().ByName("Batch")
	seeds(f, func(b wire.Batch) []byte { return b.AppendProto(nil) })
	var varints wire.Batch
	for i := range 20 {
		varints.Counters = append(varints.Counters, wire.Counter{Name: "n", Tags: map[string]string{"k": "v"}, Value: 1 << (i * 27 % 63)})
	}
	f.Add(varints.AppendProto(nil))
	f.Add([]byte("\x4a\x09\x10\x00\x10\x01\x2a\x03abc\x28\x01\x28\x00\x22\x01a\x22\x01b")) // not packed, and the table last
	f.Fuzz(func(t *testing.T, body []byte) {
		var b Batch
		err, m := b.DecodeProto(body), dynamicpb.NewMessage(descriptor)
		modelErr := proto.Unmarshal(body, m)
		if err != nil {
			if modelErr == nil && regexp.MustCompile(`malformed|UTF-8`).MatchString(err.Error()) {
				t.Fatalf("valid protobuf got %v", err)
			}
			return
		}
		if modelErr != nil {
			t.Fatalf("took invalid protobuf: %v", modelErr)
		}
		want := modelProto(dynamic{m})
		if got := b.Wire(); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
		if err := b.DecodeProto(must(proto.Marshal(m))); err != nil || !reflect.DeepEqual(b.Wire(), want) {
			t.Fatalf("as the library writes it: got %+v, %v\nwant %+v", b.Wire(), err, want)
		}
	})
}

type dynamic struct{ protoreflect.Message }

func (d dynamic) field(name protoreflect.Name) protoreflect.FieldDescriptor {
	return d.Descriptor().Fields().ByName(name)
}

func (d dynamic) get(name protoreflect.Name) protoreflect.Value { return d.Get(d.field(name)) }

func (d dynamic) list(name protoreflect.Name) (values []protoreflect.Value) {
	for i := range d.get(name).List().Len() {
		values = append(values, d.get(name).List().Get(i))
	}
	return values
}

func modelProto(m dynamic) wire.Batch {
	table := m.list("strings")
	tags := func(p dynamic) map[string]string {
		pairs, tags := p.list("tags"), map[string]string{}
		for i := 0; i < len(pairs); i += 2 {
			tags[table[pairs[i].Uint()].String()] = table[pairs[i+1].Uint()].String()
		}
		return withValues(tags)
	}
	each := func(field protoreflect.Name, add func(p dynamic, name string)) {
		for _, v := range m.list(field) {
			p := dynamic{v.Message()}
			add(p, table[p.get("name").Uint()].String())
		}
	}
	b := wire.Batch{ID: m.get("id").String(), Tags: tags(m)}
	if m.Has(m.field("time_unix_ms")) {
		b.Time = time.UnixMilli(m.get("time_unix_ms").Int()).UTC()
	}
	for _, group := range m.list("counters") {
		p := dynamic{group.Message()}
		keys, tagValues := p.list("keys"), p.list("tag_values")
		for i, value := range p.list("values") {
			tags := map[string]string{}
			for k, key := range keys {
				tags[table[key.Uint()].String()] = table[tagValues[i*len(keys)+k].Uint()].String()
			}
			b.Counters = append(b.Counters, wire.Counter{Name: table[p.get("name").Uint()].String(), Tags: withValues(tags), Value: value.Int()})
		}
	}
	each("gauges", func(p dynamic, name string) {
		b.Gauges = append(b.Gauges, wire.Gauge{Name: name, Tags: tags(p), Value: p.get("value").Float()})
	})
	each("histograms", func(p dynamic, name string) {
		h := wire.Histogram{Name: name, Tags: tags(p)}
		for _, v := range p.list("buckets") {
			k := dynamic{v.Message()}
			bucket := wire.Bucket{LE: k.get("le").Float(), Count: k.get("count").Int()}
			if k.Has(k.field("gt")) {
				bucket.GT = new(k.get("gt").Float())
			}
			h.Buckets = append(h.Buckets, bucket)
		}
		b.Histograms = append(b.Histograms, h)
	})
	each("sets", func(p dynamic, name string) {
		s := wire.Set{Name: name, Tags: tags(p), IDs: p.get("ids").String(), Partial: append([]byte(nil), p.get("partial").Bytes()...)}
		for _, member := range p.list("members") {
			s.Members = append(s.Members, member.String())
		}
		b.Sets = append(b.Sets, s)
	})
	return b
}
