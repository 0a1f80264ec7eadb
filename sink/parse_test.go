package sink

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/hicam/hicam/wire"
)

func TestCountersTakeTheShortCut(t *testing.T) {
	for _, tags := range []map[string]string{{}, {"path": "/数据/a=b,c", "op": "read"}} {
		want := wire.Event{Version: 1, ID: "r-0", Kind: wire.KindCounter, Name: "n", WindowMS: 1, Tags: tags, Value: -(1<<53 + 1)}
		data, err := json.Marshal(want)
		must(t, err)
		if got, ok := parsePlainCounter(data); !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", data, got, ok)
		}
	}
}

func FuzzParseEvent(f *testing.F) {
	for _, edit := range [][2]string{
		{"", ""}, {`"etl"`, `"a\"b"`}, {`"etl"`, "\"\xff\""}, {`"etl"`, "\"\n\""}, {`"user"`, `"app"`}, {`"dca1"`, `"dca1",`},
		{":7}", ":07}"}, {":7}", ":-0}"}, {":7}", ":-}"}, {":7}", ":7.0}"}, {":7}", ":9223372036854775808}"}, {":7}", ":7}}"},
		{"run-7", "run"}, {`"v":1`, `"v":12`},
	} {
		f.Add([]byte(strings.Replace(line(7), edit[0], edit[1], 1)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := parseEvent(data)
		want, wantErr := wire.ParseEvent(data)
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v, %v", got, err, want, wantErr)
		}
	})
}
