package budget

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
)

const mib = 1 << 20

// during calls work as the handler of a request.
func during(b *Budget, w http.ResponseWriter, work func(context.Context, http.ResponseWriter)) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { work(r.Context(), w) })
	b.Middleware(handler).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
}

func expect(ctx context.Context, t *testing.T, bytes int64, want error) {
	t.Helper()
	if err := Reserve(ctx, bytes); !errors.Is(err, want) {
		t.Errorf("reserving %d MiB: got %v, want %v", bytes/mib, err, want)
	}
}

func TestLargeQuestionsLeaveRoomForSmallOnes(t *testing.T) {
	b := New(80*mib, time.Now)
	during(b, httptest.NewRecorder(), func(large context.Context, _ http.ResponseWriter) {
		expect(large, t, 71*mib, ask.ErrLimit)
		expect(large, t, 40*mib, nil)
		part, release := Scope(large)
		expect(part, t, 30*mib, nil)
		during(b, httptest.NewRecorder(), func(other context.Context, _ http.ResponseWriter) {
			expect(other, t, 4*mib, nil)
			expect(other, t, mib, ask.ErrBusy)
			release()
			expect(other, t, 26*mib, nil)
			expect(other, t, mib, ask.ErrBusy)
		})
	})
	if b.used != 0 {
		t.Errorf("%d bytes were not given back", b.used)
	}
}

// A pacedReader takes each write after a pause, unless a deadline is set first.
type pacedReader struct {
	http.ResponseWriter
	pause       time.Duration
	interrupted chan struct{}
}

func (w pacedReader) Write(b []byte) (int, error) {
	select {
	case <-time.After(w.pause):
		return len(b), nil
	case <-w.interrupted:
		return 0, os.ErrDeadlineExceeded
	}
}

func (w pacedReader) SetWriteDeadline(time.Time) error {
	close(w.interrupted)
	return nil
}

func TestOnlyAStalledReaderLosesItsMemory(t *testing.T) {
	for pause, want := range map[time.Duration]error{stallTime / 2: ask.ErrBusy, time.Hour: nil} {
		synctest.Test(t, func(t *testing.T) {
			b, aborted := New(80*mib, time.Now), make(chan bool)
			go func() {
				defer func() { aborted <- recover() != nil }()
				during(b, pacedReader{httptest.NewRecorder(), pause, make(chan struct{})}, func(ctx context.Context, w http.ResponseWriter) {
					expect(ctx, t, 60*mib, nil)
					_, _ = w.Write(make([]byte, mib))
				})
			}()
			time.Sleep(2 * stallTime)
			during(b, httptest.NewRecorder(), func(ctx context.Context, _ http.ResponseWriter) { expect(ctx, t, 60*mib, want) })
			if got := <-aborted; got != (want == nil) {
				t.Errorf("with pauses of %v, aborted is %v", pause, got)
			}
		})
	}
}
