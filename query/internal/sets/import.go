package sets

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

const (
	// In base64, and with the longest tags, a part is within wire.MaxEventBytes.
	partBytes        = 256 << 10
	partsInWrite     = 8
	maxImportMembers = 1 << 34
	maxImports       = 4
	revisionSpread   = 1_000_000 // a second; see nextImport

	// How long a sender may pause, and Kafka may take for one write.
	importPatience = time.Minute
	// How long an answer waits for the feed to bring more of the import back.
	feedPatience = 10 * time.Second
)

type importer struct {
	*Store
	out       outlet
	running   chan struct{}
	patience  time.Duration
	partBytes int

	revising  sync.Mutex
	revisions map[day]int64 // the latest given out
}

type importReply struct {
	IDs     string `json:"ids,omitempty"`
	Members uint64 `json:"members"`
	Counted bool   `json:"counted"`
}

// errUnwritten blames the topic, not the request.
var errUnwritten = errors.New("the import could not be written")

// ImportHandler serves POST /v1/distinct/import. It stores nothing itself: the
// members go through write, and come back to every store by its feed.
func (s *Store) ImportHandler(write Write) http.Handler {
	return respond.SameOrigin(s.newImporter(write))
}

func (s *Store) newImporter(write Write) *importer {
	return &importer{
		Store: s, running: make(chan struct{}, maxImports), patience: feedPatience, partBytes: partBytes, revisions: map[day]int64{},
		out: outlet{write: write, topic: sink.Sets, key: func(e *wire.Event) []byte { return []byte(e.ID) }},
	}
}

func (im *importer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	st, _ := im.current()
	req, err := im.calendar().parseImport(st, r.URL.RawQuery)
	if err != nil {
		respond.Error(w, http.StatusBadRequest, err.Error())
		return
	}
	if req.check {
		if len(req.types) > 1 {
			respond.Error(w, http.StatusBadRequest, fmt.Sprintf("the set %q has had the id types %v; choose one with ids", req.name, req.types))
			return
		}
		reply := importReply{}
		if len(req.types) == 1 {
			reply.IDs = req.types[0].String()
		}
		respond.JSON(w, http.StatusOK, reply)
		return
	}
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Time{}) // where there are no deadlines, none needs lifting
	at, members, err := im.send(r.Context(), req, patientReader{r.Body, control})
	_ = control.SetReadDeadline(time.Time{})
	switch {
	case errors.Is(err, errUnwritten):
		w.Header().Set("Retry-After", "5")
		respond.Error(w, http.StatusServiceUnavailable, err.Error()+"; it counts whole or not at all, and is safe to repeat")
	case err != nil:
		respond.Error(w, http.StatusBadRequest, err.Error()+"; nothing was imported")
	case im.await(r.Context(), at):
		respond.JSON(w, http.StatusOK, importReply{at.set.IDs.String(), members, true})
	default:
		respond.JSON(w, http.StatusAccepted, importReply{at.set.IDs.String(), members, false})
	}
}

// patientReader lets a body take any time, as long as it keeps coming.
type patientReader struct {
	io.Reader
	control *http.ResponseController
}

func (r patientReader) Read(b []byte) (int, error) {
	_ = r.control.SetReadDeadline(time.Now().Add(importPatience)) // as above
	return r.Reader.Read(b)
}

// send writes the body as parts, and marks the last only once all of it has proved valid.
func (im *importer) send(ctx context.Context, req importRequest, body io.Reader) (at place, members uint64, err error) {
	select {
	case im.running <- struct{}{}:
		defer func() { <-im.running }()
	case <-ctx.Done():
		return at, 0, ctx.Err()
	}
	at = place{setID{Name: req.name}, shelfID{Kind: imported, Day: req.day, Series: seriesOf(req.tags), Revision: im.nextImport(req)}}
	var events []wire.Event
	flush := func() error {
		ctx, cancel := context.WithTimeout(ctx, importPatience)
		defer cancel()
		if err := im.out.send(ctx, events); err != nil {
			return fmt.Errorf("%w: %w", errUnwritten, err)
		}
		events = events[:0]
		return nil
	}
	part := 0
	err = bitmapagg.Split(body, im.partBytes, func(partial []byte) error {
		stored, err := bitmapagg.Open(bytes.NewReader(partial), int64(len(partial)))
		if err != nil {
			return err
		}
		if at.set.IDs, members = stored.Type(), members+stored.Count(); members > maxImportMembers {
			return fmt.Errorf("an import has at most %d members", maxImportMembers)
		}
		if err = cmp.Or(req.checkType(stored.Type()), ctx.Err()); err == nil && len(events) == partsInWrite {
			err = flush()
		}
		events = append(events, wire.Event{
			Kind: wire.KindSet, Name: req.name, Tags: req.tags, IDs: stored.Type().String(), Partial: partial,
			WindowStart: req.from.UnixMilli(), WindowMS: req.to.Sub(req.from).Milliseconds(),
			Import: &wire.Import{Day: req.day.String(), Revision: at.shelf.Revision, Replace: req.replace, Part: part},
		})
		part++
		return err
	})
	if err != nil {
		return at, 0, err
	}
	events[len(events)-1].Import.Last = true
	return at, members, flush()
}

// nextImport returns a revision above all that this process has read for the set and day, and
// all that it has given out for the day, whatever the clock says.
func (im *importer) nextImport(req importRequest) int64 {
	im.revising.Lock()
	defer im.revising.Unlock()
	revision := max(im.revisions[req.day]+1, im.revisionTime(im.calendar()).UnixMicro())
	st, _ := im.current()
	if read := st.highestImport(req.name, req.day); read >= revision {
		// Another server may be stepping past the same revision. If both chose the next one,
		// the parts of their imports would be taken for repeats of each other.
		revision = read + 1 + rand.Int64N(revisionSpread)
	}
	im.revisions[req.day] = revision
	return revision
}

// highestImport returns the highest revision of a day's imports. Only void ones are ever
// forgotten, and the replacement that voided them has a higher one.
func (st *state) highestImport(name string, on day) (highest int64) {
	for _, ids := range st.idTypes(name) {
		for id, sh := range st.Sets[setID{name, ids}].Shelves {
			if id.Day != on {
				continue
			}
			highest = max(highest, id.Revision)
			for _, revision := range sh.Replaced {
				highest = max(highest, revision)
			}
		}
	}
	return highest
}

// await reports whether the import came back whole, before the feed brought none of it for too long.
func (im *importer) await(ctx context.Context, at place) bool {
	timer := time.NewTimer(im.patience)
	defer timer.Stop()
	for parts := 0; ; {
		st, changed := im.current()
		if t := st.Sets[at.set]; t != nil && t.Shelves[at.shelf] != nil {
			if p := t.Shelves[at.shelf].Import; p.Complete {
				return true
			} else if len(p.Parts) > parts {
				parts = len(p.Parts)
				timer.Reset(im.patience)
			}
		}
		select {
		case <-changed:
		case <-timer.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
}
