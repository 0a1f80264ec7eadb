package prom

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/wire"
)

// These two labels choose among families of one name. No series has them.
const (
	sentAsLabel = "__sent_as__"
	typeLabel   = "__type__"
)

const (
	bucketSuffix = "_bucket"
	countSuffix  = "_count"
)

// A family is one view of a stored metric or set, with a name that PromQL can spell.
type family struct {
	name           string
	sentAs, suffix string
	kind           wire.Kind
	ids            bitmapagg.IDType // of a set
	period         sets.Period      // of a set
	tags           []string
	first, last    int64

	// These are made by nameTags, for the families that a query uses.
	labelOf, tagOf map[string]string
}

func (e *evaluation) catalog() []*family {
	if e.families != nil {
		return e.families
	}
	add := func(f family, suffix string, first, last time.Time) {
		f.name, f.suffix, f.first, f.last = spell(f.sentAs, notInName)+suffix, suffix, first.UnixMilli(), last.UnixMilli()
		e.families = append(e.families, &f)
	}
	for _, m := range e.Store.Metrics() {
		f := family{sentAs: m.Name, kind: m.Kind, tags: m.Tags}
		if m.Kind == wire.KindHistogram {
			add(f, bucketSuffix, m.First, m.Last)
			add(f, countSuffix, m.First, m.Last)
		} else {
			add(f, "", m.First, m.Last)
		}
	}
	for _, m := range e.Sets.Metrics() {
		f := family{sentAs: m.Name, kind: wire.KindSet, ids: m.IDs, period: sets.Day, tags: m.Tags}
		add(f, "", m.First, m.Last)
		for _, f.period = range []sets.Period{sets.Day, sets.Week, sets.Month, sets.Quarter} {
			first, _ := f.period.Bounds(m.First, e.zone)
			_, last := f.period.Bounds(m.Last.Add(-1), e.zone)
			add(f, ":"+string(f.period), first, last)
		}
	}
	slices.SortStableFunc(e.families, func(a, b *family) int { return cmp.Compare(a.name, b.name) })
	return e.families
}

var (
	notInName  = regexp.MustCompile(`[^a-zA-Z0-9_:]`)
	notInLabel = regexp.MustCompile(`[^a-zA-Z0-9_]`)
)

func spell(name string, forbidden *regexp.Regexp) string {
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		name = "_" + name
	}
	return forbidden.ReplaceAllString(name, "_")
}

// typeName is the value of typeLabel.
func (f *family) typeName() string {
	if f.kind == wire.KindSet {
		return f.ids.String()
	}
	return string(f.kind)
}

func (f *family) hasBounds() bool { return f.suffix == bucketSuffix }

// hasData includes the ends, which costs at most a needless question.
func (f *family) hasData(from, to int64) bool { return f.first <= to && f.last >= from }

// nameTags gives each tag a label of its own, and returns those that had to step aside.
func (f *family) nameTags() (renamed []string) {
	f.labelOf, f.tagOf = map[string]string{}, map[string]string{}
	taken := func(label string) bool {
		return f.tagOf[label] != "" || label == nameLabel || label == sentAsLabel || label == typeLabel ||
			label == boundLabel && f.kind == wire.KindHistogram
	}
	// A tag that is a label as it stands has the first claim.
	for _, tag := range f.tags {
		if spell(tag, notInLabel) == tag && !taken(tag) {
			f.labelOf[tag], f.tagOf[tag] = tag, tag
		}
	}
	for _, tag := range f.tags {
		if f.labelOf[tag] != "" {
			continue
		}
		label := spell(tag, notInLabel)
		if taken(label) {
			renamed = append(renamed, tag)
		}
		for taken(label) {
			label += "_"
		}
		f.labelOf[tag], f.tagOf[label] = label, tag
	}
	return renamed
}

// use readies a family's labels.
func (e *evaluation) use(f *family) {
	if f.labelOf != nil {
		return
	}
	for _, tag := range f.nameTags() {
		e.warn("The tag %q of %s is the label %s, since %s is taken.", tag, f.name, f.labelOf[tag], spell(tag, notInLabel))
	}
	for _, label := range f.labelNames() {
		e.known[label] = true
	}
}

func (f *family) labelNames() []string {
	names := []string{nameLabel}
	if f.hasBounds() {
		names = append(names, boundLabel)
	}
	for _, tag := range f.tags {
		names = append(names, f.labelOf[tag])
	}
	return names
}

// labelsOf returns a row's labels, name included.
func (f *family) labelsOf(tags map[string]string) map[string]string {
	values := make(map[string]string, len(tags)+2)
	for tag, value := range tags {
		// A tag may have arrived since the catalogue was read.
		values[cmp.Or(f.labelOf[tag], spell(tag, notInLabel))] = value
	}
	values[nameLabel] = f.name
	return values
}

// tagsOf returns the tags that a grouping names.
func (f *family) tagsOf(g grouping) (tags []string) {
	for _, tag := range f.tags {
		if slices.Contains(g.names, f.labelOf[tag]) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// clash refuses families that an answer could not tell apart.
func clash(sources []source) error {
	named := map[string][]*family{}
	for _, src := range sources {
		if !slices.Contains(named[src.name], src.family) {
			named[src.name] = append(named[src.name], src.family)
		}
	}
	for _, src := range sources {
		if len(named[src.name]) == 1 {
			continue
		}
		var choices []string
		for _, f := range named[src.name] {
			choices = append(choices, fmt.Sprintf("{%s=%q, %s=%q}", sentAsLabel, f.sentAs, typeLabel, f.typeName()))
		}
		return invalid("%s is the name of %d different metrics; choose one with %.2000s", src.name, len(choices), strings.Join(choices, " or "))
	}
	return nil
}
