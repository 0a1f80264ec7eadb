package reducer

import (
	"bytes"
	"strings"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
)

func TestAUUIDInTwoCasesCountsOnceOrIsWarnedOf(t *testing.T) {
	const lower, upper = `"123e4567-e89b-12d3-a456-426614174000"`, `"123E4567-E89B-12D3-A456-426614174000"`
	for _, c := range []struct {
		yaml, body string
		count      uint64
		warning    string
	}{
		{"", `{"sets":[{"name":"users","members":[` + lower + `,` + upper + `]}]}`, 2, `the set "users" hashes UUIDs in upper case`},
		{"", `{"sets":[{"name":"users","members":[` + lower + `,"ADA"]}]}`, 2, ""},
		{"", `{"sets":[{"name":"users","ids":"uuid","members":[` + lower + `,` + upper + `]}]}`, 1, ""},
		{"sets: {users: uuid}", `{"sets":[{"name":"users","members":[` + lower + `,` + upper + `]}]}`, 1, ""},
		{"rules: [{match: n, distinct: device, as: devices}]", `{"counters":[{"name":"n","value":1,"tags":{"device":` + upper + `}}]}`, 1, `the set "devices"`},
	} {
		r, out := stepped(t, c.yaml)
		a := post(r, c.body).expect(t, 200, "")
		must(0, flush(r))
		events := out.events()
		count := must(bitmapagg.Read(bytes.NewReader(events[len(events)-1].Partial))).Count()
		if count != c.count || !strings.Contains(a.Warning, c.warning) || (a.Warning == "") != (c.warning == "") {
			t.Errorf("%s: %d members, and the warning %q", c.body, count, a.Warning)
		}
	}
}
