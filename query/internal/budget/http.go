package budget

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// An answer is written in parts of this size, so that a slow reader can be told from a stalled one.
const writeBytes = 64 << 10

var errDisconnected = errors.New("the reader stalled while other questions needed its memory")

// Middleware gives each request an account.
func (b *Budget) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancelCause(r.Context())
		defer cancel(nil)
		a := b.open(func() {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0)) // a writer without deadlines does not block
			cancel(errDisconnected)
		})
		defer a.close()
		next.ServeHTTP(watchedWriter{w, a}, r.WithContext(context.WithValue(ctx, scopeKey{}, &scope{account: a})))
		if a.setWriting(time.Time{}) != nil {
			panic(http.ErrAbortHandler) // so that no receiver takes the answer for whole
		}
	})
}

// A watchedWriter tells an account for how long its reader has kept it waiting.
type watchedWriter struct {
	http.ResponseWriter
	account *account
}

// Unwrap is for http.ResponseController.
func (w watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w watchedWriter) Write(b []byte) (written int, err error) {
	defer func() { _ = w.account.setWriting(time.Time{}) }() // the next write reports it, or Middleware
	for part := range slices.Chunk(b, writeBytes) {
		if err := w.account.setWriting(w.account.budget.now()); err != nil {
			return written, err
		}
		n, err := w.ResponseWriter.Write(part)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// setWriting fails if the reader has been disconnected.
func (a *account) setWriting(since time.Time) error {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.writingSince = since
	if a.disconnected {
		return errDisconnected
	}
	return nil
}
