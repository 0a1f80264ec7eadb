package discovery

import (
	"strings"
	"testing"
	"time"
)

func TestNodeFormat(t *testing.T) {
	r := Reducer{ID: "r1", Address: "[fd00::7]:8470"}
	const want = `{"name":"reducers","id":"r1","address":"fd00::7","port":8470,"sslPort":null,"payload":null,` +
		`"registrationTimeUTC":1798192800000,"serviceType":"DYNAMIC","uriSpec":null,"v":1}`
	if got, err := encodeNode(r, time.UnixMilli(1798192800000)); err != nil || string(got) != want {
		t.Errorf("encoded as %s, %v", got, err)
	}
	if got, err := decodeNode("r1", []byte(want)); err != nil || got != r {
		t.Errorf("decoded as %v, %v", got, err)
	}
}

func TestNodeOfADrainingTLSReducer(t *testing.T) {
	r := Reducer{ID: "r1", Address: "h:8470", TLS: true, Draining: true}
	const want = `{"name":"reducers","id":"r1","address":"h","port":null,"sslPort":8470,"payload":null,` +
		`"registrationTimeUTC":0,"serviceType":"DYNAMIC","uriSpec":null,"enabled":false,"v":1}`
	if got, err := encodeNode(r, time.UnixMilli(0)); err != nil || string(got) != want {
		t.Errorf("encoded as %s, %v", got, err)
	}
	if got, err := decodeNode("r1", []byte(want)); err != nil || got != r {
		t.Errorf("decoded as %v, %v", got, err)
	}
	if home, ok := Home([]Reducer{r}, "app"); ok {
		t.Errorf("a draining reducer is a home: %v", home)
	}
}

func TestUnusableNodes(t *testing.T) {
	for data, want := range map[string]string{
		``:                                        "not Curator's",
		`{"id":"r1","address":"h","port":"1"}`:    "not Curator's",
		`null`:                                    "differs from the node's name",
		`{"id":"r2","address":"h","port":1}`:      "differs from the node's name",
		`{"id":"r1","address":"h","port":null}`:   `port "0"`,
		`{"id":"r1","port":1}`:                    "host is missing",
		`{"id":"r1","address":"h/x?","port":1}`:   "neither a host name",
		`{"id":"r1","address":"::1%/x","port":1}`: "neither a host name",
		`{"id":"r1","v":2}`:                       "version 2",
	} {
		if _, err := decodeNode("r1", []byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", data, err, want)
		}
	}
}

func TestUnusableReducers(t *testing.T) {
	for r, want := range map[Reducer]string{
		{ID: "", Address: "h:1"}:                       "reducer id",
		{ID: "..", Address: "h:1"}:                     "reducer id",
		{ID: "a/b", Address: "h:1"}:                    "reducer id",
		{ID: "r1\n", Address: "h:1"}:                   "reducer id",
		{ID: strings.Repeat("a", 129), Address: "h:1"}: "reducer id",
		{ID: "r1", Address: "h"}:                       "missing port",
		{ID: "r1", Address: ":8470"}:                   "host is missing",
		{ID: "r1", Address: "0.0.0.0:8470"}:            "names no machine",
		{ID: "r1", Address: "[::]:8470"}:               "names no machine",
	} {
		if _, err := encodeNode(r, time.Time{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", r, err, want)
		}
	}
}
