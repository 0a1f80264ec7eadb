package wire

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
)

func TestMetricsTakeTheShortCut(t *testing.T) {
	tags := map[string]string{"path": "/数据/a=b,{c}", "op": "read"}
	for _, want := range []Event{
		{Kind: KindCounter, Tags: map[string]string{}},
		{Kind: KindCounter, Tags: tags, Value: -(1<<53 + 1)},
		{Kind: KindGauge, Tags: tags, Min: -1e-9, Max: 1e21, Sum: 0.1, Count: 3},
		{Kind: KindHistogram, Tags: tags, Buckets: []Bucket{
			{new(math.Inf(-1)), 0.5, 1}, {new(0.5), 1, 2}, {new(1.5), 2, 3}, {nil, 3, 0}, {new(3.0), math.Inf(1), math.MaxInt64},
		}},
	} {
		want.Version, want.ID, want.Name, want.WindowMS = 1, "r-0", "n", 1
		data, err := json.Marshal(want)
		if got, ok := parsePlainEvent(data); err != nil || !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", data, got, ok)
		}
	}
}

func FuzzParseEvent(f *testing.F) {
	const line = `{"v":1,"id":"run-7","kind":"counter","name":"n","window_start":0,"window_ms":1,"tags":{"app":"a","user":"etl","zone":"dca1"},"value":7}`
	for _, edit := range [][2]string{
		{"", ""}, {`"etl"`, `"a\"b"`}, {`"etl"`, "\"\xff\""}, {`"etl"`, "\"\n\""}, {`"user"`, `"app"`}, {`"dca1"`, `"dca1",`},
		{":7}", ":07}"}, {":7}", ":-0}"}, {":7}", ":-}"}, {":7}", ":7.0}"}, {":7}", ":9223372036854775808}"}, {":7}", ":7}}"},
		{"run-7", "run"}, {`"v":1`, `"v":12`},
	} {
		f.Add([]byte(strings.Replace(line, edit[0], edit[1], 1)))
	}
	for _, number := range []string{"1", "1.5", "1.", ".5", "01", "+1", "-0", "1e+06", "1e-", "1E3", "1e+999", "0x1", "1_0", "NaN", "null", `"+Inf"`, `"Inf"`, ""} {
		for kind, measures := range map[string]string{
			"gauge":     `"min":#,"max":2,"sum":3,"count":4`,
			"histogram": `"buckets":[{"le":1,"count":2},{"gt":#,"le":#,"count":3},{"gt":#,"le":9,"count":4}]`,
			"set":       `"value":#`,
		} {
			f.Add([]byte(strings.NewReplacer("counter", kind, `"value":7`, strings.ReplaceAll(measures, "#", number)).Replace(line)))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := ParseEvent(data)
		want, wantErr := parseAnyEvent(data)
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v, %v", got, err, want, wantErr)
		}
	})
}

// BenchmarkParseHistogram reads the latencies of an app's containers, merged.
func BenchmarkParseHistogram(b *testing.B) {
	e := Event{Version: 1, ID: "r-0", Kind: KindHistogram, Name: "fs.latency_seconds", WindowMS: 1, Tags: map[string]string{"app": "a", "call": "open"}}
	for i := range 60 {
		e.Buckets = append(e.Buckets, Bucket{new(math.Exp2(float64(i-200) / 16)), math.Exp2(float64(i-199) / 16), 20})
	}
	data, _ := json.Marshal(e)
	for b.Loop() {
		if _, err := ParseEvent(data); err != nil {
			b.Fatal(err)
		}
	}
}
