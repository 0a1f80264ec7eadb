package sets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// feed is a Write that commits at once.
func (r *rig) feed(ctx context.Context, records []sink.Record) error {
	var events []wire.Event
	for _, record := range records {
		e, err := wire.ParseEvent(record.Value)
		if err != nil || len(record.Value) > wire.MaxEventBytes {
			r.t.Errorf("an event of %d bytes: %v", len(record.Value), err)
		}
		events = append(events, e)
	}
	return r.Commit(ctx, events, nil)
}

func wantReply(t *testing.T, h http.Handler, query string, body []byte, want string) {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/distinct/import?"+query, bytes.NewReader(body)))
	status, text, _ := strings.Cut(want, " ")
	if fmt.Sprint(w.Code) != status || !strings.Contains(w.Body.String(), text) {
		t.Errorf("%s: got %d %s, want %s", query, w.Code, w.Body, want)
	}
}

func TestAnImportThatIsRefusedSaysWhy(t *testing.T) {
	r := newRig(t, bitmapagg.UUID, "2026-12-25T10:00:00Z")
	r.configure("sets: {pinned: integer}")
	h, body := r.ImportHandler(r.feed), r.partial(span(0, 3))
	wantReply(t, h, "name=users&day=2026-12-25", body, `200 {"ids":"uuid","members":3,"counted":true}`)
	for query, want := range map[string]string{
		"name=users&day=2026-12-24&check=true":      `200 {"ids":"uuid","members":0,"counted":false}`,
		"name=users&day=2024-01-01":                 "400 outside retention",
		"name=users&day=2026-12-26":                 "400 in the future",
		"name=users&day=24.12.2026":                 "400 not a date",
		"name=users&day=2026-12-25&replace=true":    "400 is not over",
		"name=users&day=2026-12-24&replace=please":  "400 true or false",
		"name=users&day=2026-12-24&where=a=b":       "400 unknown parameter",
		"name=users&day=2026-12-24&day=2026-12-23":  "400 more than once",
		"name=users&day=2026-12-24&tag=eu":          "400 key=value",
		"name=users&day=2026-12-24&tag=a=1&tag=a=2": "400 given twice",
		"name=users&day=2026-12-24&tag=a=":          "400 key=value",
		"name=users&day=2026-12-24&tag=r+=+eu":      "400 white space",
		"name=users&day=2026-12-24&ids=hash64":      "400 takes uuid ids",
		"name=pinned&day=2026-12-24":                "400 pins the set",
		"day=2026-12-24":                            "400 the name",
	} {
		wantReply(t, h, query, body, want)
	}
	wantReply(t, h, "name=users&day=2026-12-24", []byte("alice\nbob\n"), "400 invalid partial")
	if r.wantCount(r.over("2020-01-01", "2026-12-24"), 0); len(r.all()) != 1 {
		t.Error(r.all())
	}
}

func TestAnInterruptedReplacementChangesNothing(t *testing.T) {
	const members = 1000 // more parts than one write takes
	r := newRig(t, bitmapagg.UUID, "2026-12-25T10:00:00Z")
	day, query, body := r.over("2026-12-24", "2026-12-24"), "name=users&day=2026-12-24&replace=true", r.partial(span(0, members))
	r.commit(r.event(day.From, tags{"os": "ios"}, span(members, members+5)))
	writes := 0
	secondFails := func(ctx context.Context, records []sink.Record) error {
		if writes++; writes == 2 {
			return errors.New("no broker")
		}
		return r.feed(ctx, records)
	}
	h := r.newImporter(secondFails)
	h.partBytes = 1000
	wantReply(t, h, query, body, "503 safe to repeat")
	wantReply(t, h, query, body[:len(body)-1], "400 nothing was imported")
	r.wantCount(day, 5)
	wantReply(t, h, query, body, fmt.Sprintf(`200 "members":%d`, members))
	r.wantCount(day, members)

	r.setClock(r.now().Add(voidImportsKept + time.Hour))
	r.expire()
	for id, sh := range r.state.Sets[setID{"users", r.ids}].Shelves {
		if id.Kind == imported && !sh.Import.Complete {
			t.Errorf("%+v is still kept", id)
		}
	}
	r.wantCount(day, members)
}

func TestTheLaterReplacementWinsWhateverTheClockSays(t *testing.T) {
	r := newRig(t, bitmapagg.Integer, "2026-12-25T10:00:00Z")
	wantReply(t, r.ImportHandler(r.feed), "name=users&day=2026-12-24&replace=true", r.partial(span(0, 9)), "200 ")
	r.setClock(r.now().Add(-time.Hour))
	wantReply(t, r.ImportHandler(r.feed), "name=users&day=2026-12-24&tag=os=ios", r.partial(span(0, 20)), "200 ")
	r.wantCount(r.over("2026-12-24", "2026-12-24"), 20)
	wantReply(t, r.ImportHandler(r.feed), "name=users&day=2026-12-24&replace=true", r.partial(span(0, 4)), "200 ")
	r.wantCount(r.over("2026-12-24", "2026-12-24"), 4)
}

func TestAnImportThatTheFeedHasNotBroughtBackIsOnlyAccepted(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	h := r.newImporter(func(context.Context, []sink.Record) error { return nil })
	h.patience = 0
	wantReply(t, h, "name=users&day=2026-12-24", r.partial(span(0, 9)), `202 "counted":false`)
}
