package config

import (
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestProblemsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"rules:\n- match: a\n  whitout: [b]":                       `c.yaml: line 3: unknown setting "whitout"`,
		"rules:\n- match: a\n  by: app":                            "line 3: expected a list",
		"rules:\n- match: a\n  by: [app user]":                     `line 3: rules[0].by[0]: "app user" looks like several tags`,
		"rules:\n- match: a\n  by: [a]\n  without: [b]":            "line 4: rules[0].without: the rule has both",
		"rules:\n- match: a\n-\n- by: [a]":                         "line 4: rules[2]: the rule has no match",
		"rules:\n- match: *\n":                                     "line 2: did not find expected alphabetic or numeric character; put quotes",
		"rules:\n\t- match: a":                                     "line 2: found character that cannot start any token; indent with spaces",
		"rules:\n- match: a\n  distinct: user":                     "line 3: rules[0].distinct: name the set",
		"rules:\n- match: fs.*\n- match: fs.bytes\n  by: []":       "line 3: rules[1]: the rule never applies",
		"rules: [{match: a, distinct: u, as: s}]\nsets: {s: uuid}": "line 1: rules[0].distinct: a tag's values make a hash64 set",
		"\nsets:\n  users: guid":                                   "line 3: sets.users: ",
		"zones:\n  hosts:\n    a: x\n    a: y":                     "line 4: mapping key \"a\" already defined",
		"zones:\n  hosts:\n    a: x\n    b:":                       "line 4: zones.hosts.b: expected a name",
		"zones:\n  paths:\n    gs://*: x":                          "line 3: zones.paths.gs://*: a path is matched by its prefix",
		"zones: [a]":                                               `line 1: expected settings of the form "key: value"`,
		"max_series_per_app: 100.000":                              "line 1: max_series_per_app: 100.000 is not a whole number",
		"rules:\n- match: a, b":                                    `line 2: rules[0].match: "a, b" is not one name`,
		"rules:\n- match: a\n  by:":                                "line 3: rules[0].by: the list is missing",
		"version: 2":                                               "line 1: version: this release reads version 1, not 2",
		"max_series_per_app: 0":                                    "line 1: max_series_per_app: 0 is less than 1",
		"max_series_per_app: 10k":                                  "line 1: expected a whole number",
		"rules: []\n---\nsets: {}":                                 "line 2: a second YAML document",
	} {
		if _, err := Parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAFileAsEditorsSaveItReadsTheSame(t *testing.T) {
	const clean = "rules:\n  - match: fs.bytes\n    by: []\nowners:\n  users:\n    007: no\n"
	want, _ := Parse("defaults", nil)
	want.Rules, want.Owners.Users = []*Rule{{Match: "fs.bytes", By: []string{}}}, map[string]string{"007": "no"}
	for _, text := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", " \r\n"), "---\n" + clean + "---\n"} {
		if got, err := Parse("c.yaml", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestMatchAgreesWithARegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	word := func(letters string) string {
		w := make([]byte, rng.IntN(6))
		for i := range w {
			w[i] = letters[rng.IntN(len(letters))]
		}
		return string(w)
	}
	for range 5000 {
		pattern, text := word("ab*"), word("ab")
		if want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(text); Match(pattern, []byte(text)) != want {
			t.Fatalf("Match(%q, %q) is not %v", pattern, text, want)
		}
	}
}

func TestTheMostSpecificEntryWins(t *testing.T) {
	hosts := NewPatterns(map[string]string{"*": "any", "dca*": "dca", "dca1": "one"})
	for text, want := range map[string]string{"dca1": "one", "dca12": "dca", "phx": "any"} {
		if got := string(hosts.Lookup([]byte(text))); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	paths := NewPrefixes(map[string]string{"hdfs://nn1": "a", "hdfs://nn1/cold/": "b", "gs://": "c"})
	for path, want := range map[string]string{
		"hdfs://nn1": "a", "hdfs://nn1:8020/x": "a", "hdfs://nn1/colder": "a", "hdfs://nn1/cold": "b",
		"hdfs://nn1/cold/x": "b", "gs://lake": "c", "hdfs://nn10/x": "", "": "",
	} {
		if got := string(paths.Lookup([]byte(path))); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
