package wire

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestCountersTakeTheShortCut(t *testing.T) {
	for _, tags := range []map[string]string{{}, {"path": "/数据/a=b,c", "op": "read"}} {
		want := Event{Version: 1, ID: "r-0", Kind: KindCounter, Name: "n", WindowMS: 1, Tags: tags, Value: -(1<<53 + 1)}
		data, err := json.Marshal(want)
		if got, ok := parsePlainCounter(data); err != nil || !ok || !reflect.DeepEqual(got, want) {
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
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := ParseEvent(data)
		want, wantErr := parseAnyEvent(data)
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v, %v", got, err, want, wantErr)
		}
	})
}
