package discovery

import (
	"strings"
	"testing"
)

func TestParseEnsemble(t *testing.T) {
	for text, want := range map[string]string{
		"zk:2181":                  "zk:2181 /hicam/reducers",
		"zk":                       "zk:2181 /hicam/reducers",
		"a:1,b:2/":                 "a:1 b:2 /hicam/reducers",
		" a:1, b:2/prod/eu/\r\n":   "a:1 b:2 /prod/eu/hicam/reducers",
		"[::1]:7,[::2],10.0.0.1/é": "[::1]:7 [::2]:2181 10.0.0.1:2181 /é/hicam/reducers",
	} {
		e, err := parseEnsemble(text)
		if got := strings.Join(append(e.servers, e.dir), " "); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParseEnsembleNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                  "host is missing",
		"/prod":             "host is missing",
		"a:1,,b:2":          "host is missing",
		"zk://a:1":          "no scheme",
		"a:0":               `port "0"`,
		"a:65536":           `port "65536"`,
		"a:":                `port ""`,
		"a:1 b:2":           "too many colons",
		"a b":               "neither a host name",
		"::1":               "too many colons",
		"a:1/prod,b:2/prod": "chroot comes once",
		"a:1//prod":         `"" cannot be part`,
		"a:1/prod/..":       `".." cannot be part`,
		"a:1/pr\x00od":      "cannot be part",
		"a:1/\xff":          "cannot be part",
	} {
		if _, err := parseEnsemble(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}
