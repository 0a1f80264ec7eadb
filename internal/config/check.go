package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

// checker collects what is wrong with a configuration that is well formed.
type checker struct {
	file     string
	root     yaml.Node
	problems []error
}

// place leads from the root to a setting, through keys and indexes of lists.
type place []any

func (p place) then(step any) place { return append(slices.Clip(p), step) }

// find returns a setting's value and line. If it is absent, the value is nil, and
// the line is that of the nearest setting that encloses it.
func (k *checker) find(p place) (node *yaml.Node, line int) {
	node = &k.root
	if len(node.Content) > 0 {
		node, line = node.Content[0], node.Content[0].Line
	}
	for _, step := range p {
		parent := node
		for i, child := range node.Content {
			if node.Kind == yaml.SequenceNode && step == i {
				node, line = child, child.Line
				break
			}
			if node.Kind == yaml.MappingNode && i%2 == 0 && step == child.Value {
				node, line = node.Content[i+1], child.Line
				break
			}
		}
		if node == parent {
			return nil, line
		}
	}
	return node, line
}

func (k *checker) report(p place, format string, args ...any) {
	var path strings.Builder
	for _, step := range p {
		if i, isIndex := step.(int); isIndex {
			fmt.Fprintf(&path, "[%d]", i)
		} else {
			fmt.Fprintf(&path, ".%s", step)
		}
	}
	_, line := k.find(p)
	k.problems = append(k.problems, fmt.Errorf("%s: line %d: %s: %s", k.file, line, path.String()[1:], fmt.Sprintf(format, args...)))
}

func (k *checker) config(c *Config) {
	if c.Version != Version {
		k.report(place{"version"}, "this release reads version %d, not %d", Version, c.Version)
	}
	if node, _ := k.find(place{"max_series_per_app"}); node != nil && node.Tag == "!!float" {
		k.report(place{"max_series_per_app"}, "%s is not a whole number; write digits alone", node.Value)
	} else if c.MaxSeriesPerApp < 1 {
		k.report(place{"max_series_per_app"}, "%d is less than 1", c.MaxSeriesPerApp)
	}
	k.calendar(&c.Calendar)
	k.storage(&c.Storage)
	k.billing(&c.Billing)
	k.alerting(&c.Alerting)
	for i := range c.Rules {
		k.rule(place{"rules", i}, c, i)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Sets)) {
		if _, err := bitmapagg.ParseIDType(c.Sets[name]); err != nil {
			k.report(place{"sets", name}, "%v", err)
		}
	}
	k.names(place{"zones", "hosts"}, c.Zones.Hosts)
	k.names(place{"zones", "paths"}, c.Zones.Paths)
	k.names(place{"owners", "users"}, c.Owners.Users)
	k.names(place{"owners", "apps"}, c.Owners.Apps)
	for _, prefix := range slices.Sorted(maps.Keys(c.Zones.Paths)) {
		if strings.HasSuffix(prefix, "*") {
			k.report(place{"zones", "paths", prefix}, "a path is matched by its prefix; leave out the *")
		}
	}
}

func (k *checker) rule(p place, c *Config, i int) {
	r := c.Rules[i]
	if r == nil || r.Match == "" {
		k.report(p, `the rule has no match; give a metric's name, or a pattern such as "fs.*"`)
		return
	}
	if strings.ContainsAny(r.Match, `,;|\^$+?([{ `) {
		k.report(p.then("match"), "%q is not one name or pattern; only * is special, and each name needs a rule of its own", r.Match)
	}
	for _, list := range []string{"by", "without"} {
		if node, _ := k.find(p.then(list)); node != nil && node.Tag == "!!null" {
			k.report(p.then(list), "the list is missing; write [] for no tags")
		}
	}
	if r.By != nil && r.Without != nil {
		k.report(p.then("without"), "the rule has both by and without; keep one")
	}
	for j, tag := range r.By {
		k.tag(p.then("by").then(j), tag)
	}
	for j, tag := range r.Without {
		k.tag(p.then("without").then(j), tag)
	}
	if r.As != "" {
		k.name(p.then("as"), r.As)
	}
	if r.Distinct != "" {
		k.tag(p.then("distinct"), r.Distinct)
		if r.As == "" {
			k.report(p.then("distinct"), "name the set with as")
		}
		if pinned, ok := c.Sets[r.As]; ok && pinned != bitmapagg.Hash64.String() {
			k.report(p.then("distinct"), "a tag's values make a hash64 set, but sets pins %s to %s", r.As, pinned)
		}
	}
	for j, earlier := range c.Rules[:i] {
		if earlier != nil && earlier.As == r.As && (earlier.Distinct == "") == (r.Distinct == "") && Match(earlier.Match, []byte(r.Match)) {
			k.report(p, "the rule never applies, as rules[%d] gives the same metrics the same name; move it up, or give it another name with as", j)
			break
		}
	}
}

// tag catches "by: [app user]", which YAML reads as one tag that nothing has.
func (k *checker) tag(p place, key string) {
	if k.name(p, key); strings.ContainsAny(key, " ,;") {
		k.report(p, "%q looks like several tags; write a list such as [app, user]", key)
	}
}

func (k *checker) names(p place, m map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		k.name(p.then(key), m[key])
	}
}

func (k *checker) name(p place, name string) {
	if name == "" || len(name) > wire.MaxNameBytes || !utf8.ValidString(name) {
		k.report(p, "expected a name of 1 to %d bytes of UTF-8", wire.MaxNameBytes)
	}
}
