package store

import (
	"context"
	"database/sql"
	"time"
)

// withNewest calls use with the start of the newest row, if there are any rows.
func (s *Store) withNewest(ctx context.Context, use func(time.Time)) error {
	var start sql.NullInt64
	err := s.db.lease(ctx, func(ctx context.Context, db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT max(start) FROM spans").Scan(&start)
	})
	if err == nil && start.Valid {
		use(time.UnixMilli(start.Int64))
	}
	return err
}

// readClock sets the time by which rows age. If that would delete every row, the
// clock is told so first.
func (p *pass) readClock(ctx context.Context) error {
	p.steady = p.Clock.Read().Steady.UnixMilli()
	return p.withNewest(ctx, func(newest time.Time) {
		if newest.UnixMilli() < p.horizon() {
			p.Clock.Suspect(newest)
			p.steady = p.Clock.Read().Steady.UnixMilli()
		}
	})
}
