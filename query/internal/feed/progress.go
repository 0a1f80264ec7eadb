package feed

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/hicam/hicam/query/internal/election"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// A reader that may not read the progress topic asks again after this long.
const deniedRetry = 30 * time.Second

// ProgressReader is a *sink.ProgressReader.
type ProgressReader interface {
	Read(context.Context) (values [][]byte, completeAt time.Time, err error)
}

// Progress follows the progress topic for the feeds that follow Kafka.
type Progress struct {
	Reader ProgressReader
	// Listed returns the ids of the reducers in ZooKeeper or in this process, and false if they are not known.
	Listed func() ([]string, bool)
	Feeds  []*Feed
	Logger *slog.Logger
}

// A roll is the moment up to which a feed has heard every progress record.
type roll struct {
	at time.Time // has a monotonic reading
	// listed has the reducers in ZooKeeper at that time, if current.
	listed  []string
	current bool
	// denied says that the records cannot be read.
	denied bool
}

// Follow runs until ctx ends. It outlasts every failure.
func (p Progress) Follow(ctx context.Context) {
	var next roll
	var deniedAt time.Time
	for ctx.Err() == nil {
		// The list comes first: a reducer writes its first record before it registers.
		if next.at.IsZero() {
			next.at = time.Now()
			next.listed, next.current = p.Listed()
		}
		if !deniedAt.IsZero() && time.Since(deniedAt) < deniedRetry {
			next.denied = true
			sleep(ctx, commitEvery)
		} else {
			completeAt, err := p.read(ctx)
			if errors.Is(err, sink.ErrDenied) {
				if deniedAt.IsZero() {
					p.Logger.Warn("may not read the progress topic, so answers cannot say that they are complete", "error", err)
				}
				deniedAt = time.Now()
			}
			if completeAt.Before(next.at) {
				continue
			}
		}
		for _, f := range p.Feeds {
			f.heardAll(next)
		}
		next = roll{}
	}
}

func (p Progress) read(ctx context.Context) (completeAt time.Time, err error) {
	values, completeAt, err := p.Reader.Read(ctx)
	if err != nil && ctx.Err() == nil && !errors.Is(err, sink.ErrDenied) {
		p.Logger.Warn("could not read progress records; trying again", "error", err)
		sleep(ctx, time.Second)
	}
	for _, value := range values {
		record, err := wire.ParseProgress(value)
		if err != nil {
			if !election.IsHeartbeat(value) {
				p.Logger.Warn("passed over a record of the progress topic", "error", err)
			}
			continue
		}
		for _, f := range p.Feeds {
			f.hear(record)
		}
	}
	return completeAt, err
}
