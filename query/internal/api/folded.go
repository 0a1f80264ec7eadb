package api

import (
	"net/http"
	"net/url"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/folded"
	"github.com/hicam/hicam/query/internal/sets"
)

// foldedMembers returns the members of a set that a question's filters and groups cannot place.
func (r *request) foldedMembers(s sets.Selection, by []string) ([]answer.Folded, error) {
	q := sets.Question{Selection: s, By: by}
	if r.progress != nil {
		q.Progress = func(float64) { r.progress(1) } // the answer's own count is done
	}
	return folded.InSet(r.ctx, r.Sets, q)
}

// setFoldedHeaders gives each amount as tag=amount, with the tag escaped as in a URL.
func setFoldedHeaders(h http.Header, prefix string, c answer.Completeness) {
	for _, f := range c.Folded[:min(len(c.Folded), maxWarningHeaders)] {
		h.Add(prefix+"Folded", url.QueryEscape(f.Tag)+"="+f.Amount.String())
	}
}
