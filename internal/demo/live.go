package demo

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/reporter"
)

// container is one process of the platform, with a reporter of its own.
type container struct{ *reporter.Reporter }

func (s *simulation) startContainer(tags map[string]string) (container, error) {
	r, err := reporter.New(reporter.Options{
		URLs: []string{s.url}, Tags: tags, Interval: reportInterval, Window: window,
		CloseTimeout: 5 * time.Second, Client: s.client, Logger: s.log,
	})
	return container{r}, err
}

func (c container) timeCalls(name string, tags map[string]string, median time.Duration, n int64) {
	for range n {
		c.ReportTimer(name, tags, time.Duration(float64(median)*math.Exp(latencySpread*rand.NormFloat64())))
	}
}

// eachSecond calls tick with each stretch of time since the start, until ctx ends.
func (s *simulation) eachSecond(ctx context.Context, tick func(from, to time.Duration) error) error {
	var from time.Duration
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		to := time.Since(s.start)
		// A laptop that wakes up does not make up for the night.
		if err := tick(max(from, to-window), to); err != nil {
			return err
		}
		from = to
	}
}

// runJob starts containers as each run begins, and closes them as it ends.
func (s *simulation) runJob(ctx context.Context, j *job) error {
	var containers []container
	var current int64
	finish := func() {
		for _, c := range containers {
			_ = c.Close() // it logs what it could not deliver
		}
		containers = nil
	}
	defer finish()
	return s.eachSecond(ctx, func(from, to time.Duration) error {
		before, _ := j.busy(from)
		after, run := j.busy(to)
		if after == before || run != current {
			finish()
		}
		if current = run; after == before {
			return nil
		}
		for len(containers) < j.containers {
			c, err := s.startContainer(s.containerTags(j, run, len(containers)))
			if err != nil {
				return err
			}
			containers = append(containers, c)
		}
		// Shares of 1, 2, 3 and so on: the work is never spread evenly.
		shares := float64(j.containers * (j.containers + 1) / 2)
		for i, c := range containers {
			j.work(c, s.start.Add(to), (after-before).Seconds()*float64(i+1)/shares)
		}
		return nil
	})
}

// runUsers is the service that sees users come by.
func (s *simulation) runUsers(ctx context.Context) error {
	c, err := s.startContainer(map[string]string{"simulated": "true"})
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }() // it logs what it could not deliver
	return s.eachSecond(ctx, func(from, to time.Duration) (err error) {
		for u := range s.visitors(s.start.Add(to), to-from) {
			err = errors.Join(err, c.AddMember(activeUsers, u.slice().tags(), bitmapagg.UUID, u.id()))
		}
		return err
	})
}
