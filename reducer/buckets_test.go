package reducer

import (
	"encoding/json"
	"testing"

	"github.com/hicam/hicam/wire"
)

func TestEmptyBucketsLeaveTheirBounds(t *testing.T) {
	for _, c := range [][2]string{
		{`[{"le":1,"count":0},{"le":5,"count":0},{"le":8,"count":0},{"le":10,"count":100},{"le":"+Inf","count":0}]`, `[{"gt":8,"le":10,"count":100}]`},
		{`[{"le":"+Inf","count":2},{"le":1,"count":3},{"le":5,"count":0}]`, `[{"gt":"-Inf","le":1,"count":3},{"gt":5,"le":"+Inf","count":2}]`},
		{`[{"le":-5,"count":0},{"le":2,"count":1},{"le":2,"count":1},{"gt":3,"le":4,"count":1}]`, `[{"gt":-5,"le":2,"count":2},{"gt":3,"le":4,"count":1}]`},
		// This sender may have left out empty buckets, whose bounds its other points will give.
		{`[{"le":1,"count":3},{"le":10,"count":4}]`, `[{"le":1,"count":3},{"le":10,"count":4}]`},
	} {
		for _, id := range []string{"json0", "protobuf1"} {
			h := wire.Histogram{Name: "h"}
			must(0, json.Unmarshal([]byte(c[0]), &h.Buckets))
			r, out := stepped(t, "")
			send(r, wire.Batch{ID: id, Histograms: []wire.Histogram{h}}).expect(t, 200, "")
			must(0, flush(r))
			if got := string(must(json.Marshal(out.events()[0].Buckets))); got != c[1] {
				t.Errorf("%s as %s: got %s, want %s", c[0], id, got, c[1])
			}
		}
	}
}
