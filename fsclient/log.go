package fsclient

import (
	"context"
	"log/slog"
	"time"
)

// logPatience lets the last words of Close reach a working log before the program exits.
const logPatience = 100 * time.Millisecond

// impatientHandler does not wait long for the log. A closed reporter warns from inside the next
// write, and if that is a write of the log itself, the logger's lock is held until it returns.
type impatientHandler struct{ slog.Handler }

func (h impatientHandler) Handle(ctx context.Context, record slog.Record) error {
	record = record.Clone()
	done := make(chan error, 1)
	go func() { done <- h.Handler.Handle(ctx, record) }()
	select {
	case err := <-done:
		return err
	case <-time.After(logPatience):
		return nil
	}
}
