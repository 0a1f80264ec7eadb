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
		{"", "h:1"}:                       "reducer id",
		{"..", "h:1"}:                     "reducer id",
		{"a/b", "h:1"}:                    "reducer id",
		{"r1\n", "h:1"}:                   "reducer id",
		{strings.Repeat("a", 129), "h:1"}: "reducer id",
		{"r1", "h"}:                       "missing port",
		{"r1", ":8470"}:                   "host is missing",
		{"r1", "0.0.0.0:8470"}:            "names no machine",
		{"r1", "[::]:8470"}:               "names no machine",
	} {
		if _, err := encodeNode(r, time.Time{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", r, err, want)
		}
	}
}
