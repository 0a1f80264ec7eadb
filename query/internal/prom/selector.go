package prom

import (
	"slices"
	"strings"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// A matcher's Tag is a label.
type matcher struct {
	ask.Matcher
	test func(string) bool
	// implied is set if the query did not spell it out.
	implied bool
}

func newMatcher(label string, op ask.Op, value string) (m matcher, err error) {
	m.Matcher = ask.Matcher{Tag: label, Op: op, Value: value}
	m.test, err = m.Compile()
	return m, err
}

type selector []matcher

func selectorOf(expr *metricsql.MetricExpr) (sel selector, err error) {
	if len(expr.LabelFilterss) > 1 {
		return nil, unsupported(`"or" inside braces; put it between two selectors`)
	}
	for _, f := range slices.Concat(expr.LabelFilterss...) {
		op := ask.Equal
		switch {
		case f.IsRegexp && f.IsNegative:
			op = ask.NotRegexp
		case f.IsRegexp:
			op = ask.Regexp
		case f.IsNegative:
			op = ask.NotEqual
		}
		m, err := newMatcher(f.Label, op, f.Value)
		if err != nil {
			return nil, err
		}
		sel = append(sel, m)
	}
	if !slices.ContainsFunc(sel, func(m matcher) bool { return !m.test("") }) {
		return nil, invalid("%.200s selects everything; name a metric, or add a matcher that needs a value", show(expr))
	}
	// A variable that is set to "All" should cost nothing, and need no such tag.
	return slices.DeleteFunc(sel, func(m matcher) bool { return m.Op == ask.Regexp && m.Value == ".*" }), nil
}

// names reports whether the selector is about the family, whatever its tags.
func (sel selector) names(f *family) bool {
	return !slices.ContainsFunc(sel, func(m matcher) bool {
		switch m.Tag {
		case nameLabel:
			return !m.test(f.name) && (m.Op != ask.Equal || m.Value != f.sentAs+f.suffix)
		case sentAsLabel:
			return !m.test(f.sentAs)
		case typeLabel:
			return !m.test(f.typeName())
		}
		return false
	})
}

// A source is what a selector takes of one family.
type source struct {
	*family
	where  []ask.Matcher // by tag
	bounds []matcher     // on boundLabel
}

// sources returns the families that may have matching series. It warns of names that match nothing ever.
func (e *evaluation) sources(sel selector) (sources []source, err error) {
	named, truncated, err := e.named(sel)
	if truncated && err == nil {
		err = e.tooManyMetrics()
	}
	if err != nil {
		return nil, err
	}
	if len(named) == 0 && len(sel) > 0 {
		return nil, e.warnOfUnknownMetric(sel)
	}
	found := map[string]bool{nameLabel: true, sentAsLabel: true, typeLabel: true}
	for _, f := range named {
		e.use(f)
		src, possible := source{family: f}, true
		for _, m := range sel {
			switch tag := f.tagOf[m.Tag]; {
			case m.Tag == nameLabel || m.Tag == sentAsLabel || m.Tag == typeLabel:
			case m.Tag == boundLabel && f.hasBounds():
				found[m.Tag], src.bounds = true, append(src.bounds, m)
			case tag != "":
				found[m.Tag], src.where = true, append(src.where, ask.Matcher{Tag: tag, Op: m.Op, Value: m.Value})
			default:
				possible = possible && m.test("")
			}
		}
		if possible {
			sources = append(sources, src)
		}
	}
	for _, m := range sel {
		if found[m.Tag] || m.implied {
			continue
		}
		if len(named) == 1 {
			e.warn("%s has no label %.80q; it has %.400s.", named[0].name, m.Tag, strings.Join(named[0].labelNames(), ", "))
		} else {
			e.warn("None of the selected metrics has a label %.80q.", m.Tag)
		}
	}
	return sources, nil
}

func (e *evaluation) warnOfUnknownMetric(sel selector) error {
	// It may not have been read yet.
	e.noteFeeds(wire.KindCounter, e.now, e.now)
	e.noteFeeds(wire.KindSet, e.now, e.now)
	var written []string
	for _, m := range sel {
		if m.Tag == nameLabel || m.Tag == sentAsLabel || m.Tag == typeLabel {
			written = append(written, m.Tag+string(m.Op)+`"`+m.Value+`"`)
		}
	}
	if len(written) != 1 || sel[0].Tag != nameLabel || sel[0].Op != ask.Equal {
		e.warn("No metric matches {%.300s}.", strings.Join(written, ", "))
		return nil
	}
	name := sel[0].Value
	similar, err := e.similar(name)
	if err != nil {
		return err
	}
	var related []string
	for _, f := range similar {
		base := strings.TrimSuffix(f.name, f.suffix)
		if rest, ok := strings.CutPrefix(spell(name, notInName), base); ok && (strings.HasPrefix(rest, ":") ||
			slices.Contains(append([]string{"", countSuffix, bucketSuffix}, wrongSuffixes...), rest)) {
			related = append(related, f.name)
		}
	}
	if related == nil {
		e.warn("There is no metric named %.300q.", name)
	} else {
		e.warn("There is no metric named %.300q, only %s.", name, strings.Join(related, ", "))
	}
	return nil
}
