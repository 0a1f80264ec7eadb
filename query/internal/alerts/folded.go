package alerts

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/folded"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

// allowForFolded adds to found the bytes that the quota cannot place, because a tag of its
// per or where was folded. They could be anyone's, so they keep an alert from resolving
// if they would put its subject over the limit.
func (q quota) allowForFolded(ctx context.Context, c *check, found *findings, firing []map[string]string, from, to time.Time) error {
	amounts, err := folded.InMetric(ctx, c.store, store.Question{
		Name: metricName, Kind: wire.KindCounter, Where: q.where(), By: []string{q.Per}, From: from, To: to,
	})
	if err != nil || len(amounts) == 0 {
		return err
	}
	unplaced := new(big.Int)
	for _, f := range amounts {
		unplaced.Add(unplaced, f.Amount)
		found.warnings = append(found.warnings, fmt.Sprintf("Quota %q: %s", q.Name, f.Warning))
	}
	resolving := map[string]bool{}
	for _, tags := range firing {
		resolving[tags[q.Per]] = true
	}
	for _, e := range found.over {
		delete(resolving, e.tags[q.Per])
	}
	if len(resolving) == 0 {
		return nil
	}
	near, err := q.exceeded(ctx, c, from, to, unplaced)
	// A subject without bytes of its own is in no answer.
	found.lossy = found.lossy || q.anyLimitBelow(unplaced) || slices.ContainsFunc(near, func(e excess) bool { return resolving[e.tags[q.Per]] })
	return err
}

func (q quota) anyLimitBelow(bytes *big.Int) bool {
	for key := range q.Limits {
		if exceeds(bytes, q.limit(key)) {
			return true
		}
	}
	return exceeds(bytes, q.limit("*"))
}

func exceeds(bytes *big.Int, limit config.ByteSize) bool {
	return limit != config.Unlimited && bytes.Cmp(big.NewInt(int64(limit))) > 0
}
