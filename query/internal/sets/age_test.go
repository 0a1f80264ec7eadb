package sets

import (
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/clock"
)

const farJump = 1000 * 24 * time.Hour

// reopenDoubting reopens the store with a clock that takes any move of the rig's for a jump.
func (r *rig) reopenDoubting() *clock.Clock {
	r.t.Helper()
	c, opts := clock.Open(clock.Options{File: "/clock", FS: r.disk, Wall: r.now}), r.options("/sets")
	opts.Clock = c
	var err error
	r.Store, err = open(opts, r.disk, tiny)
	r.must(err)
	return c
}

func TestAJumpOfTheClockDeletesAndRefusesNothing(t *testing.T) {
	for _, jump := range []time.Duration{farJump, 24 * time.Hour, -farJump} {
		r := newRig(t, bitmapagg.Integer, "2027-03-10T12:00:00Z")
		present := r.now()
		r.must(r.reopenDoubting().Save())
		imported := r.parts("2027-03-01", 1, false, nil, span(100, 110), span(110, 120))
		r.commit(r.event(present, nil, span(0, 10)), r.event(present.AddDate(0, 0, -829), nil, span(10, 20)), imported[0])

		r.setClock(present.Add(jump))
		r.expire()
		r.reopenDoubting()
		r.commit(r.event(present, nil, span(20, 30)), imported[1])

		r.setClock(present)
		r.expire()
		r.wantCount(r.over("2024-01-01", "2027-03-10"), 50)
		r.wantCount(Selection{Name: "users", From: present.Add(-5 * time.Minute), To: present.Add(time.Minute)}, 20)
	}
}

func TestAStoreWithNoSavedTimeOutlivesAStartAhead(t *testing.T) {
	r := newRig(t, bitmapagg.Integer, "2027-03-10T12:00:00Z")
	r.commit(r.event(r.now(), nil, span(0, 10)))
	r.setClock(r.now().Add(farJump))
	r.reopenDoubting()
	r.wantCount(r.over("2027-03-10", "2027-03-10"), 10)
}

func TestANewStoreUnderAClockThatIsAheadTakesItsEvents(t *testing.T) {
	r := newRig(t, bitmapagg.Integer, "2030-01-01T12:00:00Z")
	r.reopenDoubting()
	r.commit(r.event(instant("2027-03-10T12:00:00Z"), nil, span(0, 10)))
	r.expire()
	r.wantCount(r.over("2027-03-10", "2027-03-10"), 10)
}

func TestAJumpGivesNoRevisionFromTheFuture(t *testing.T) {
	r := newRig(t, bitmapagg.Integer, "2027-03-10T12:00:00Z")
	present := r.now()
	r.reopenDoubting()
	r.setClock(present.Add(farJump))
	revision, err := r.nextRevision(t.Context(), r.calendar())
	r.must(err)
	if at := time.UnixMicro(revision); at.Before(present) || at.After(present.Add(time.Hour)) {
		t.Errorf("at %v, the revision is of %v", present, at)
	}
}

func TestAJumpDoesNotLetTodayBeReplaced(t *testing.T) {
	r := newRig(t, bitmapagg.Integer, "2027-03-10T12:00:00Z")
	r.reopenDoubting()
	r.setClock(r.now().Add(24 * time.Hour))
	req := importRequest{replace: true}
	if err := req.setDay(r.calendar(), "2027-03-10"); err == nil {
		t.Error("a day that may not be over can be replaced")
	}
	r.must(req.setDay(r.calendar(), "2027-03-09"))
}
