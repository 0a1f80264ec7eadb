package api

import (
	"io"
	"net/http"

	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/wire"
)

var exportParameters = selecting("name", "period", "ids")

// exportSet answers with a partial. It is no route, since those have their whole answer in memory.
func exportSet(opts *Options, w http.ResponseWriter, req *http.Request) {
	r, err := newRequest(opts, req, exportParameters)
	if err != nil {
		refuse(w, err)
		return
	}
	s := r.selection()
	if r.err != nil {
		refuse(w, r.err)
		return
	}
	feed, started := r.SetsFeed(), false
	unplaced, err := r.foldedMembers(s, nil)
	if err != nil {
		refuse(w, r.explain(err, s.Name, wire.KindSet, nil, s.Where))
		return
	}
	err = r.Sets.Export(r.ctx, s, func(c sets.Coverage) io.Writer {
		started = true
		setHeaders(w.Header(), "Hicam-", r.counted(c, feed, 0, unplaced).Completeness)
		w.Header().Set("Content-Type", "application/octet-stream")
		return respond.Patient(w)
	})
	switch {
	case err != nil && started:
		panic(http.ErrAbortHandler) // so that no receiver takes it for whole
	case err != nil:
		refuse(w, r.explain(err, s.Name, wire.KindSet, nil, s.Where))
	}
}
