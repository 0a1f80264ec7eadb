package prom

import (
	"slices"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/folded"
)

// noteFoldedMetric warns of folded values in the tags that a scan filters or groups by.
func (e *evaluation) noteFoldedMetric(s scan, g grid) error {
	reaches := e.reaches(s, g)
	to := reaches[g.n-1].upTo
	if e.endsAtPresent(g) {
		to = e.rangeEnd(g.end())
	}
	q := s.question(s.group, reaches[0].after, to)
	q.By = s.tagsKept(s.group)
	return e.noteFolded(folded.InMetric(e.ctx, e.Store, q))
}

// noteFoldedSet does the same for the counts of a set.
func (e *evaluation) noteFoldedSet(src source, group grouping, from, to int64) error {
	q := src.setQuestion(group, from, to)
	q.By = src.tagsKept(group)
	return e.noteFolded(folded.InSet(e.ctx, e.Sets, q))
}

func (e *evaluation) noteFolded(found []answer.Folded, err error) error {
	for _, f := range found {
		e.warn("%s", f.Warning)
	}
	return err
}

// tagsKept returns the tags that tell a grouping's series apart.
func (f *family) tagsKept(g grouping) []string {
	return slices.DeleteFunc(slices.Clone(f.tags), func(tag string) bool { return !g.keeps(f.labelOf[tag]) })
}
