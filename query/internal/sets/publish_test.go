package sets

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/sink"
)

const (
	dayKey     = `["users","hash64",{},"day","2026-12-25"]`
	quarterKey = `["users","hash64",{},"quarter","2026-10-01"]`
)

func TestOnlyChangesArePublishedAndAFailureIsMadeUpFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, out := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z"), newTopic(t)
		failures := make(chan error, 1)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() {
			r.Publish(ctx, func(ctx context.Context, records []sink.Record) error {
				select {
				case err := <-failures:
					return err
				default:
					return out.write(ctx, records)
				}
			}, time.Second)
		})
		defer running.Wait()
		defer stop()
		expect := func(written int, day int64) {
			t.Helper()
			time.Sleep(5 * time.Second)
			if synctest.Wait(); out.written != written || out.value(dayKey) != day {
				t.Errorf("%d events with a day of %d, want %d with %d", out.written, out.value(dayKey), written, day)
			}
		}
		r.commit(r.event(r.now(), tags{"os": "ios"}, span(0, 10)))
		expect(8, 10) // four periods, of the series and of all
		r.commit(r.event(r.now(), tags{"os": "web"}, span(0, 5)))
		expect(12, 10)
		failures <- errors.New("no broker")
		r.commit(r.event(r.now(), tags{"os": "web"}, span(0, 12)))
		expect(24, 12)
	})
}

// The topic itself fails the test if a revision does not rise.
func TestRevisionsRiseAcrossRestartsAndRestores(t *testing.T) {
	r, out := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z"), newTopic(t)
	publish := func(members int) {
		t.Helper()
		r.commit(r.event(r.now(), nil, span(0, members)))
		if r.must(r.newPublisher(out.write).round(t.Context())); out.value(dayKey) != int64(members) {
			t.Errorf("got %d, want %d", out.value(dayKey), members)
		}
	}
	publish(1)
	backup := r.disk.Reboot(nil)
	publish(2)

	r.setClock(r.now().Add(-time.Hour))
	r.reopen(r.disk.Reboot(nil))
	publish(3)

	r.setClock(r.now().Add(time.Hour + time.Second))
	r.reopen(backup)
	publish(4)
}

func TestATakeoverOutranksAPublisherWhoseClockWasAhead(t *testing.T) {
	r, out := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z"), newTopic(t)
	r.commit(r.event(r.now(), nil, span(0, 10)))
	r.must(r.newPublisher(out.write).round(t.Context()))

	other := out.latest[dayKey]
	other.Value, other.Revision = 7, r.now().AddDate(1, 0, 0).UnixMicro()
	out.latest[dayKey] = other
	r.must(r.Outrank(t.Context(), other.Revision))
	r.must(r.newPublisher(out.write).round(t.Context()))
	if out.value(dayKey) != 10 || r.Revision() <= other.Revision {
		t.Errorf("the total is %d, and the revision %d", out.value(dayKey), r.Revision())
	}
}

func TestAnEndedPeriodKeepsItsCountAsItsDaysExpire(t *testing.T) {
	r, out := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z"), newTopic(t)
	r.configure("retention: {sets: 30d}")
	p := r.newPublisher(out.write)
	r.commit(r.event(r.now(), nil, span(0, 10)), r.event(r.now().AddDate(0, 0, -10), nil, span(10, 15)))
	r.must(p.round(t.Context()))
	r.setClock(r.now().AddDate(0, 0, 25))
	r.expire()
	r.must(errors.Join(r.settle(), p.round(t.Context())))
	if r.wantCount(r.over("2026-10-01", "2026-12-31"), 10); out.value(quarterKey) != 15 {
		t.Errorf("the quarter is now published as %d", out.value(quarterKey))
	}
}
