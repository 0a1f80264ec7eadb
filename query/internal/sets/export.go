package sets

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/budget"
)

// exportWait is how long an export's reader may keep it waiting, in all, before it loses its turn.
const exportWait = time.Second

// Export writes the selected members as one partial, with no time limit. It calls open for
// the writer once nothing but a failure to read or write can stop it.
func (s *Store) Export(ctx context.Context, sel Selection, open func(Coverage) io.Writer) error {
	st, unpin := s.pin()
	defer unpin()
	sc, err := s.calendar().resolve(st, sel, nil, "")
	if err != nil {
		return err
	}
	l := s.packs.lease(sc.set)
	defer l.end()
	groups, err := sc.groups(ctx, l, sc.cover(sc.first, sc.end), nil)
	if err != nil {
		return err
	}
	all := groups[""]
	if err := budget.Reserve(ctx, all.exportBytes()); err != nil {
		return err
	}
	out := &exportWriter{endTurn: func() {}, allowance: exportWait}
	if all.work() > s.limits.long {
		if err := s.turns.take(ctx); err != nil {
			return err
		}
		out.endTurn = sync.OnceFunc(s.turns.give)
		defer out.endTurn()
	}
	src, err := s.unite(sc.IDs, all)
	if err != nil {
		return err
	}
	out.Writer = open(sc.Coverage)
	_, err = bitmapagg.Write(ctx, out, src, bitmapagg.Options{Workers: workers()})
	if err != nil {
		s.opts.Logger.Warn("the export of a set broke off", "name", sel.Name, "error", err)
	}
	return err
}

// exportBytes is about what streaming the group takes: see bitmapagg.Options.
func (g group) exportBytes() int64 {
	const operandBytes, maxOperands, maxOutputBytes = 24 << 10, 256, 16 << 20
	reading := workers()*min(len(g.pieces), maxOperands)*operandBytes + len(g.pieces)*openBytes
	return int64(reading) + int64(min(16*sumMembers(g.pieces), maxOutputBytes))
}

// An exportWriter ends the turn of an export whose reader sets its pace. The export goes on,
// but it hardly uses the cores that turns are to share out, and must not keep counts waiting.
type exportWriter struct {
	io.Writer
	endTurn   func()
	allowance time.Duration
}

func (w *exportWriter) Write(b []byte) (int, error) {
	began, timer := time.Now(), time.AfterFunc(w.allowance, w.endTurn)
	defer timer.Stop()
	n, err := w.Writer.Write(b)
	w.allowance -= time.Since(began)
	return n, err
}
