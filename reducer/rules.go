package reducer

import (
	"slices"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/config"
)

// Rules is what a reducer takes from the configuration: rules, pinned id types,
// zones, owners, retention, and the cap on an app's series. It never changes.
type Rules struct {
	configured []*config.Rule
	pins       map[string]bitmapagg.IDType
	hostZones  config.Patterns
	pathZones  config.Prefixes
	userOwners config.Patterns
	appOwners  config.Patterns
	seriesCap  int
	retention  retentionLimits
}

// ParseRules reads a configuration in YAML; no data gives the defaults. An
// error starts with name, such as the file's, and the number of the line.
func ParseRules(name string, data []byte) (*Rules, error) {
	c, err := config.Parse(name, data)
	if err != nil {
		return nil, err
	}
	r := &Rules{
		configured: c.Rules,
		pins:       map[string]bitmapagg.IDType{},
		hostZones:  config.NewPatterns(c.Zones.Hosts),
		pathZones:  config.NewPrefixes(c.Zones.Paths),
		userOwners: config.NewPatterns(c.Owners.Users),
		appOwners:  config.NewPatterns(c.Owners.Apps),
		seriesCap:  c.MaxSeriesPerApp,
		retention:  retentionOf(c),
	}
	for set, ids := range c.Sets {
		if r.pins[set], err = bitmapagg.ParseIDType(ids); err != nil {
			return nil, err
		}
	}
	return r, nil
}

var defaultRules = []*config.Rule{
	{Match: "*"},
	{Match: "fs.bytes", As: "fs.bytes_by_host", Without: []string{"container", "path", "dataset"}},
}

// appendMatching appends the rules that apply to a metric. The defaults apply
// unless a configured rule carries the metric's values on; one that only
// collects a tag's values does not, so adding it never loses a sum.
func (r *Rules) appendMatching(matching []*config.Rule, name []byte) []*config.Rule {
	matching = appendMatching(matching, r.configured, name)
	if !slices.ContainsFunc(matching, func(rule *config.Rule) bool { return rule.Distinct == "" }) {
		matching = appendMatching(matching, defaultRules, name)
	}
	return matching
}

// appendMatching keeps the first rule for each output name: a second would
// count the point twice under that name.
func appendMatching(matching, rules []*config.Rule, name []byte) []*config.Rule {
	output := func(rule *config.Rule) string {
		if rule.As == string(name) {
			return ""
		}
		return rule.As
	}
	for _, rule := range rules {
		taken := func(m *config.Rule) bool {
			return output(m) == output(rule) && (m.Distinct == "") == (rule.Distinct == "")
		}
		if config.Match(rule.Match, name) && !slices.ContainsFunc(matching, taken) {
			matching = append(matching, rule)
		}
	}
	return matching
}

// keeps reports whether a rule's output has the tag.
func keeps(rule *config.Rule, key []byte) bool {
	switch {
	case rule.Distinct == string(key):
		return false
	case rule.By != nil:
		return contains(rule.By, key)
	case rule.Without != nil:
		return !contains(rule.Without, key)
	}
	return string(key) != "container" && string(key) != "host"
}

func contains(keys []string, key []byte) bool {
	for _, k := range keys {
		if k == string(key) {
			return true
		}
	}
	return false
}
