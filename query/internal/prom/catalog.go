package prom

import (
	"cmp"
	"fmt"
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

	// These are made by nameTags, and shared by the families of one metric.
	labelOf, tagOf map[string]string
	renamed        []string // the tags that had to step aside

	used bool
}

// suffixes returns what each family of f's metric adds to its name.
func (f *family) suffixes() []string {
	switch f.kind {
	case wire.KindHistogram:
		return []string{bucketSuffix, countSuffix}
	case wire.KindSet:
		return []string{"", ":" + string(sets.Day), ":" + string(sets.Week), ":" + string(sets.Month), ":" + string(sets.Quarter)}
	}
	return []string{""}
}

func (f *family) withSuffix(suffix string) *family {
	view := *f
	view.name, view.suffix = spell(f.sentAs, notInName)+suffix, suffix
	return &view
}

// views returns all families of the metric that f describes.
func (f *family) views(zone *time.Location) (families []*family) {
	f.nameTags()
	for _, suffix := range f.suffixes() {
		view := f.withSuffix(suffix)
		if f.kind == wire.KindSet {
			view.period = cmp.Or(sets.Period(strings.TrimPrefix(suffix, ":")), sets.Day)
			first, _ := view.period.Bounds(time.UnixMilli(f.first), zone)
			_, last := view.period.Bounds(time.UnixMilli(f.last-1), zone)
			view.first, view.last = first.UnixMilli(), last.UnixMilli()
		}
		families = append(families, view)
	}
	return families
}

func isDigit(c rune) bool { return c >= '0' && c <= '9' }

func notInLabel(c rune) bool {
	return !isDigit(c) && c != '_' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
}

func notInName(c rune) bool { return c != ':' && notInLabel(c) }

func spell(name string, forbidden func(rune) bool) string {
	if name != "" && isDigit(rune(name[0])) {
		name = "_" + name
	}
	return strings.Map(func(c rune) rune {
		if forbidden(c) {
			return '_'
		}
		return c
	}, name)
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

// nameTags gives each tag a label of its own.
func (f *family) nameTags() {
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
			f.renamed = append(f.renamed, tag)
		}
		for taken(label) {
			label += "_"
		}
		f.labelOf[tag], f.tagOf[label] = label, tag
	}
}

// use makes a family's labels known to the query.
func (e *evaluation) use(f *family) {
	if f.used {
		return
	}
	f.used = true
	for _, tag := range f.renamed {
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
