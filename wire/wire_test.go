package wire_test

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

func ExampleBatch() {
	body, _ := json.Marshal(wire.Batch{
		ID:       "c_01-17",
		Time:     time.Date(2026, 12, 25, 10, 0, 30, 0, time.UTC),
		Counters: []wire.Counter{{Name: "fs.bytes", Tags: map[string]string{"op": "read"}, Value: 1 << 20}},
	})
	fmt.Println(string(body))
	// Output: {"id":"c_01-17","time":"2026-12-25T10:00:30Z","counters":[{"name":"fs.bytes","tags":{"op":"read"},"value":1048576}]}
}

func ExampleParseEvent() {
	e, err := wire.ParseEvent([]byte(`{"v":1,"id":"k3x9-7","kind":"counter","name":"fs.bytes",
		"window_start":1798192800000,"window_ms":60000,"tags":{"op":"read"},"value":9007199254740993}`))
	fmt.Println(e.Name, e.Tags["op"], e.Value, err)
	// Output: fs.bytes read 9007199254740993 <nil>
}

func TestAnEventKeepsTheFieldsOfItsKindEvenWhereTheyAreZero(t *testing.T) {
	for kind, fields := range map[string]string{
		"counter":   `"value":0`,
		"gauge":     `"min":0,"max":0,"sum":0,"count":1`,
		"histogram": `"buckets":[{"gt":"-Inf","le":0,"count":1},{"le":"+Inf","count":2}]`,
		"set":       `"ids":"uuid","partial":"3q2+7w=="`,
		"distinct":  `"ids":"uuid","period":"day","revision":7,"value":0`,
	} {
		text := `{"v":1,"id":"a-0","kind":"` + kind + `","name":"n","window_start":0,"window_ms":1,"tags":{},` + fields + `}`
		e, err := wire.ParseEvent([]byte(text))
		if again, _ := json.Marshal(e); err != nil || string(again) != text {
			t.Errorf("%s became %s, %v", text, again, err)
		}
		if want := []wire.Bucket{{GT: new(math.Inf(-1)), Count: 1}, {LE: math.Inf(1), Count: 2}}; kind == "histogram" && !reflect.DeepEqual(e.Buckets, want) {
			t.Errorf("buckets: %v", e.Buckets)
		}
	}
}

func TestWhatIsNoEventOfThisVersionIsNamedAsSuch(t *testing.T) {
	for text, want := range map[string]string{
		`{"v":2,"id":"a-1"}`:                  "version 2",
		`{"id":"a-1"}`:                        `no "v"`,
		`{"v":1,"id":"a"}`:                    "<run>-<n>",
		`{"v":1,"id":"-1"}`:                   "<run>-<n>",
		`{"v":1,"id":"a-1","value":1.5}`:      "not an event",
		`{"v":1,"id":"a-1","kind":"counter"}`: `no "value"`,
	} {
		if _, err := wire.ParseEvent([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
