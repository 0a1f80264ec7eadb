package faults

import (
	"context"
	"math/rand/v2"
	"path/filepath"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
)

// damageSpareFile harms one of the reducer's files that it can do without.
func (in *injector) damageSpareFile(ctx context.Context, f *fault) error {
	return in.seats[f.seat].damage(ctx, f, "reducer/id", "reducer/commit", "reducer/commit.copy", "reducer/cursors/*", "reducer/clock")
}

// damageStore harms the log of a store, which must then read the rest from Kafka again.
func (in *injector) damageStore(ctx context.Context, f *fault) error {
	return in.query.damage(ctx, f, "query/store/*.wal", "query/sets/log/*.log")
}

func (in *injector) damageJournal(ctx context.Context, f *fault) error {
	return in.seats[f.seat].damage(ctx, f, "reducer/journal/*.log")
}

// damageOutbox first keeps Kafka away, so that the outbox has events.
func (in *injector) damageOutbox(ctx context.Context, f *fault) error {
	n := in.seats[f.seat]
	for _, g := range n.kafkaGates() {
		defer g.cut(false)()
	}
	if err := sleep(ctx, f.length+flushInterval); err != nil {
		return err
	}
	return n.damage(ctx, f, "reducer/outbox/*.log")
}

// damage kills the process, and removes, truncates or flips a bit of the newest file that matches one
// of the patterns.
func (n *node) damage(ctx context.Context, f *fault, patterns ...string) error {
	random := rand.New(rand.NewPCG(uint64(f.variant), 0))
	pattern, harms := patterns[random.IntN(len(patterns))], vfstest.Harms(random, 3)
	return n.whileKilled(ctx, func() error {
		files, err := filepath.Glob(filepath.Join(n.dataDir(), pattern))
		if len(files) == 0 {
			return err // a log that has just been folded into its store, say
		}
		return harms[random.IntN(len(harms))].Apply(vfs.Disk, files[len(files)-1])
	})
}
