package api

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hicam/hicam/query/internal/ask"
)

// otherSyntax finds the marks of a value that was meant as a pattern, a list or a quotation.
var otherSyntax = regexp.MustCompile(`^[~="' ]|[*,|]| $`)

// filters reads where, where_not and match, each with the prefix.
func (r *request) filters(prefix string) (matchers []ask.Matcher) {
	wanted := r.pairs(prefix + "where")
	for _, tag := range slices.Sorted(maps.Keys(wanted)) {
		matchers = append(matchers, ask.OneOf(tag, wanted[tag]...))
		if i := slices.IndexFunc(wanted[tag], otherSyntax.MatchString); i >= 0 {
			r.suspicions = append(r.suspicions, fmt.Sprintf(
				"Nothing matches, and where takes %.80q letter for letter. Repeat where for several values or tags, or use match for a regular expression.", wanted[tag][i]))
		}
	}
	unwanted := r.pairs(prefix + "where_not")
	for _, tag := range slices.Sorted(maps.Keys(unwanted)) {
		m := ask.OneOf(tag, unwanted[tag]...)
		m.Op = map[ask.Op]ask.Op{ask.Equal: ask.NotEqual, ask.Regexp: ask.NotRegexp}[m.Op]
		matchers = append(matchers, m)
	}
	patterns := r.pairs(prefix + "match")
	for _, tag := range slices.Sorted(maps.Keys(patterns)) {
		for _, pattern := range patterns[tag] {
			matchers = append(matchers, ask.Matcher{Tag: tag, Op: ask.Regexp, Value: pattern})
		}
	}
	if len(matchers) > maxListed {
		r.fail("more than %d filters", maxListed)
	}
	return matchers
}

// pairs returns a parameter's values by their tag.
func (r *request) pairs(name string) map[string][]string {
	byTag := map[string][]string{}
	for _, text := range r.all(name) {
		tag, value, ok := strings.Cut(text, "=")
		if !ok || tag == "" {
			r.fail("%s: %.60q is not of the form tag=value", name, text)
		}
		byTag[tag] = append(byTag[tag], value)
	}
	return byTag
}
