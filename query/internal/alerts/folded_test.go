package alerts

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAQuotaSaysHowManyBytesItCannotPlace(t *testing.T) {
	g := newRig(t, `quotas: [{name: trips, per: user, period: 1h, limit: 1000B, where: {dataset: "gs://b/trips"}}]`)
	moved := func(ago time.Duration, bytes int64, dataset string) {
		g.commit(g.event(ago, bytes, "user", "ann", "dataset", dataset))
	}
	moved(55*time.Minute, 500, "gs://b/trips")
	moved(time.Minute, 800, "gs://b/trips")
	moved(time.Minute, 9000, "hdfs://nn/(other)")
	if s := g.want(0, "ann"); s.Warnings != nil {
		t.Errorf("with only another store's paths folded: %q", s.Warnings)
	}
	moved(40*time.Minute, 200, "(other)")
	moved(time.Minute, 100, "gs://b/(other)")
	if s := g.want(10*time.Minute, "ann"); !strings.Contains(fmt.Sprint(s.Warnings), `Quota "trips": The tag "dataset" was folded into (other) for 300 of`) {
		t.Errorf("800 bytes are known and 300 folded: %q", s.Warnings)
	}
	// The 100 that are left cannot put 800 over the limit.
	g.want(20 * time.Minute)
}

func TestFoldedBytesAloneKeepAnAlertFromResolving(t *testing.T) {
	g := newRig(t, `quotas: [{per: user, period: day, limit: 1000B, where: {dataset: trips}}]`)
	g.commit(g.event(time.Minute, 2000, "user", "ann", "dataset", "trips"))
	g.want(0, "ann")
	g.want(11*time.Hour, "ann")
	g.commit(g.event(-2*time.Hour, 2000, "user", "ann", "dataset", "(other)"))
	g.want(3*time.Hour, "ann")
	g.want(24 * time.Hour)
}
