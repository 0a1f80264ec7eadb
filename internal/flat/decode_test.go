package flat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/batchtest"
	"github.com/hicam/hicam/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestBothEncodingsGiveTheBatchBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var b Batch // reused, as in the reducer
	for range 500 {
		want := batchtest.Random(rng, 12)
		for i := range []int{0, 0, 0, 200}[rng.IntN(4)] { // varints of every length
			want.Counters = append(want.Counters, wire.Counter{Name: "n", Value: int64(rng.Uint64()) >> rng.IntN(64), Tags: map[string]string{"k": fmt.Sprint(-i)}})
		}
		// The order in which protobuf's groups give them back.
		slices.SortStableFunc(want.Counters, func(a, b wire.Counter) int {
			return strings.Compare(fmt.Sprint(a.Name, slices.Sorted(maps.Keys(a.Tags))), fmt.Sprint(b.Name, slices.Sorted(maps.Keys(b.Tags))))
		})
		want.Sets = append(want.Sets, wire.Set{Name: "p", Partial: []byte{0xDE, 0xAD, 0, 0xFF}})
		for _, err := range []func() error{
			func() error { return b.DecodeProto(want.AppendProto(nil)) },
			func() error { return b.DecodeJSON(must(json.Marshal(want))) },
			func() error { return b.DecodeJSON(must(json.MarshalIndent(want, "\r", "\t"))) },
		} {
			if err := err(); err != nil || !reflect.DeepEqual(b.Wire(), want) {
				t.Fatalf("got %+v, %v\nwant %+v", b.Wire(), err, want)
			}
		}
	}
}

func TestIndexesOfThreeBytes(t *testing.T) {
	var want wire.Batch
	for i := range 18_000 {
		want.Counters = append(want.Counters, wire.Counter{Name: "n", Value: 1, Tags: map[string]string{"k": fmt.Sprint(-i)}})
	}
	var b Batch
	if err := b.DecodeProto(want.AppendProto(nil)); err != nil || !reflect.DeepEqual(b.Wire(), want) {
		t.Fatal("the batch changed; error:", err)
	}
}

func TestIntegersNeverPassThroughAFloat(t *testing.T) {
	for text, want := range map[string]int64{
		`9007199254740993`: 1<<53 + 1, `"9007199254740993"`: 1<<53 + 1, `9007199254740993.00`: 1<<53 + 1, `9.007199254740993E15`: 1<<53 + 1,
		`-9223372036854775808`: math.MinInt64, `1e+06`: 1e6, `-0.0`: 0, `0e99999999999999999999`: 0, `1200e-2`: 12, `0.005e3`: 5,
	} {
		var b Batch
		if err := b.DecodeJSON([]byte(`{"counters":[{"name":"n","value":` + text + `}]}`)); err != nil || b.Points[0].Value != want {
			t.Errorf("%s: got %v, %v", text, b.Points, err)
		}
	}
}

func TestLenientFormsOfJSON(t *testing.T) {
	var b Batch
	err := b.DecodeJSON([]byte("\uFEFF" + `{"sets":[{"members":[123,"123","\ud83d\ude00"],"tags":{"a":"","b":null},"name":"s"}],"id":null,"time":"2020-01-01 01:00:00z","v":1,"tags":{"a":"x"}}` + "\r\n"))
	want := wire.Batch{Time: time.Date(2020, 1, 1, 1, 0, 0, 0, time.UTC), Tags: map[string]string{"a": "x"}, Sets: []wire.Set{{Name: "s", Members: []string{"123", "123", "😀"}}}}
	if err != nil || !reflect.DeepEqual(b.Wire(), want) {
		t.Fatalf("got %+v, %v", b.Wire(), err)
	}
}

func TestJSONErrorsNameTheField(t *testing.T) {
	const ok = `{"name":"n","value":1},`
	for text, want := range map[string]string{
		``:                  "expected a JSON object at line 1, column 1, but found the end of the body",
		"{\n \"id\": 'a'}":  `id: expected a string in double quotes at line 2, column 8, but found "'a'}"`,
		`{}{}`:              "expected the end of the body",
		"{}\x00":            "expected the end of the body",
		`{"counter":[]}`:    `unknown field "counter"; the fields here are v, id, time, tags, counters`,
		`{"v":2}`:           "v: this reducer reads version 1 of the batch format, not 2",
		`{"time":"today"}`:  `time: "today" is not an RFC 3339 time`,
		`{"id":"a","id":1}`: "id: the field is there twice",
		`{"id":"\ud800"}`:   "id: expected an escape",
		"{\"id\":\"\xff\"}": `id: "\xff" is not valid UTF-8`,
		`{"tags":{"a":1}}`:  "tags.a: expected a string",
		`{"tags":{"":"b"}}`: "tags: a key is empty",

		`{"time":"0001-01-01T00:00:00Z"}`:                                     "time: it is before 1970",
		`{"tags":{"a":"1","\u0061":"2"}}`:                                     `tags: the key "a" is there twice`,
		`{"counters":[` + ok + ok + ok + `{"name":"n","value":1.5}]}`:         "counters[3].value: 1.5 is not an integer; send fractions as a gauge",
		`{"counters":[{"name":"n","value":9223372036854775808}]}`:             "counters[0].value: 9223372036854775808 does not fit",
		`{"counters":[{"name":"n","value":1e999999999999}]}`:                  "does not fit",
		`{"counters":[{"name":"n","value":"1,024"}]}`:                         `counters[0].value: "1,024" is not an integer`,
		`{"counters":[{"name":"n","value":null}]}`:                            "counters[0].value: the field is missing",
		`{"counters":[` + ok + `]}`:                                           "counters[1]: expected a JSON object",
		`{"gauges":[` + ok + `{"name":"n","value":"+Inf"}],"counters":[]}`:    "gauges[1].value: +Inf is not a finite number",
		`{"gauges":[{"name":"n","value":1e999}]}`:                             "gauges[0].value: 1e999 does not fit",
		`{"gauges":[{"name":"n","value":1}],"sets":[{"name":""}]}`:            "sets[0].name: it is empty",
		`{"sets":[{"name":"n","members":["a",1e18]}]}`:                        "sets[0].members[1]: 1e18 is not written as an integer",
		`{"sets":[{"name":"n","members":[null]}]}`:                            "sets[0].members[0]: expected a string or an integer",
		`{"sets":[{"name":"n","partial":"*"}]}`:                               "sets[0].partial: illegal base64",
		`{"histograms":[{"name":"n","buckets":[{"le":1,"count":-1}]}]}`:       "histograms[0].buckets[0].count: -1 is negative",
		`{"histograms":[{"name":"n","buckets":[{"count":1}]}]}`:               "histograms[0].buckets[0].le: the field is missing",
		`{"histograms":[{"name":"n","buckets":[{"gt":2,"le":1,"count":1}]}]}`: "histograms[0].buckets[0].gt: 2 is not a lower bound",
	} {
		if err := new(Batch).DecodeJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestProtoErrorsNameTheField(t *testing.T) {
	for text, want := range map[string]string{
		"\x08\x02":                                   "version: this reducer reads version 1",
		"\x22\x00\x22\x0b0123456789\xff":             "strings[1]: ",
		"\x22\x00\x22\x0b\xff0123456789":             "strings[1]: ",
		"\x50\x01":                                   "unknown protobuf field 10",
		"\x22\x05ab":                                 "a field of 5 bytes is cut off after 2",
		"\x22\x01a\x22\x01\xff":                      `strings[1]: "\xff" is not valid UTF-8`,
		"\x22\x01a\x3a\x00\x3a\x02\x08\x01":          "gauges[1].name: index 1 is past the table of 1 strings",
		"\x22\x01a\x3a\x03\x12\x01\x00":              "gauges[0].tags: 1 indexes do not make pairs",
		"\x32\x00\x32\x04\x10\x00\x20\x02":           "counters[1].tag_values: 1 keys for each of 1 values need 1 indexes, not 0",
		"\x22\x01a\x3a\x02\x18\x01":                  "gauges[0]: unknown protobuf field 3 of wire type 0",
		"\x22\x01a\x22\x01a\x2a\x04\x00\x00\x01\x00": `tags: the key "a" is there twice`,
	} {
		if err := new(Batch).DecodeProto([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestEachLimitIsExact(t *testing.T) {
	text := func(n int) string { return strings.Repeat("x", n) }
	tags := func(from, to, size int) map[string]string {
		m := map[string]string{}
		for i := from; i < to; i++ {
			m[fmt.Sprintf("%02d", i)] = text(size - 2)
		}
		return m
	}
	counter := func(name string, tags map[string]string) []wire.Counter {
		return []wire.Counter{{Name: name, Tags: tags}}
	}
	third := func(size int) []wire.Counter { // after two with the same keys
		return slices.Concat(counter("n", tags(15, 16, 3)), counter("n", tags(15, 16, 3)), counter("n", tags(15, 16, size)))
	}
	for want, build := range map[string]func(over int) wire.Batch{
		"id: 257 bytes":               func(over int) wire.Batch { return wire.Batch{ID: text(256 + over)} },
		"counters[0].name: 257 bytes": func(over int) wire.Batch { return wire.Batch{Counters: counter(text(256+over), nil)} },
		`...": 257 bytes`:             func(over int) wire.Batch { return wire.Batch{Tags: map[string]string{text(256 + over): "v"}} },
		"tags.k: 4097 bytes":          func(over int) wire.Batch { return wire.Batch{Tags: map[string]string{"k": text(4096 + over)}} },
		"counters[0].tags: 65 tags": func(over int) wire.Batch { // ten of the point's replace the batch's
			return wire.Batch{Tags: tags(0, 40, 3), Counters: counter("n", tags(30, 64+over, 3))}
		},
		"counters[0].tags: 65537 bytes": func(over int) wire.Batch {
			return wire.Batch{Tags: tags(0, 16, 4096), Counters: counter("n", tags(15, 16, 4096+over))}
		},
		"counters[2].tags: 65537 bytes":   func(over int) wire.Batch { return wire.Batch{Tags: tags(0, 16, 4096), Counters: third(4096 + over)} },
		"counters[2].tags.15: 4097 bytes": func(over int) wire.Batch { return wire.Batch{Counters: third(4098 + over)} },
		"2049 buckets": func(over int) wire.Batch {
			return wire.Batch{Histograms: []wire.Histogram{{Name: "n", Buckets: make([]wire.Bucket, 2048+over)}}}
		},
		"written out in full": func(over int) wire.Batch {
			b := wire.Batch{Tags: tags(0, 15, 4096)}
			for range wire.MaxExpandedBytes/(15*4096+1) + over {
				b.Counters = append(b.Counters, wire.Counter{Name: "n"})
			}
			return b
		},
	} {
		for over := range 2 {
			batch := build(over)
			for _, err := range []error{new(Batch).DecodeProto(batch.AppendProto(nil)), new(Batch).DecodeJSON(must(json.Marshal(batch)))} {
				if over == 0 && err != nil || over == 1 && (err == nil || !strings.Contains(err.Error(), want)) {
					t.Errorf("%s, over by %d: got %v", want, over, err)
				}
			}
		}
	}
}

func TestTinyEntriesCannotGrowPastTheLimit(t *testing.T) {
	for entry, limit := range map[string]int{"\x3a\x00": wire.MaxPoints, "\x32\x02\x20\x00": wire.MaxPoints, "\x22\x00": wire.MaxEntries} {
		var b Batch
		err := b.DecodeProto(bytes.Repeat([]byte(entry), limit+1000))
		if e, ok := errors.AsType[*Error](err); !ok || !e.TooLarge || len(b.Points)+len(b.Strings) != limit+1 {
			t.Errorf("%q: %v, after %d entries", entry, err, len(b.Points)+len(b.Strings))
		}
	}
}

func TestDecodingAllocatesNothingPerPoint(t *testing.T) {
	var batch wire.Batch
	for i := range 1000 {
		batch.Counters = append(batch.Counters, wire.Counter{Name: "n", Tags: map[string]string{"path": fmt.Sprint("/é/", i)}, Value: int64(i) << 20})
	}
	var b Batch
	asProto, asJSON := batch.AppendProto(nil), must(json.Marshal(batch))
	if n := testing.AllocsPerRun(5, func() { _, _ = must(0, b.DecodeProto(asProto)), must(0, b.DecodeJSON(asJSON)) }); n > 10 {
		t.Fatalf("%v allocations", n)
	}
}
