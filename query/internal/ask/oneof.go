package ask

import (
	"regexp"
	"strings"
)

// OneOf selects the series whose tag has one of the values.
func OneOf(tag string, values ...string) Matcher {
	if len(values) == 1 {
		return Matcher{tag, Equal, values[0]}
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = regexp.QuoteMeta(value)
	}
	return Matcher{tag, Regexp, strings.Join(quoted, "|")}
}
