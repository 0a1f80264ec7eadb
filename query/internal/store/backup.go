package store

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
)

// Backup copies one snapshot, with its checkpoint, into a directory that is empty
// or absent, and that Open then takes as its Dir. Commits go on meanwhile.
func (s *Store) Backup(ctx context.Context, dir string) error {
	dir, err := emptyDir(dir)
	if err != nil {
		return err
	}
	err = s.db.lease(ctx, func(ctx context.Context, db *sql.DB) error {
		return writeDatabase(ctx, db, filepath.Join(dir, fileName), func(tx *sql.Tx, name string) error {
			_, err := tx.ExecContext(ctx, "COPY FROM DATABASE hicam TO "+name)
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("backing up the store to %s: %w", dir, err)
	}
	return nil
}
