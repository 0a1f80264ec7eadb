package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hicam/hicam/internal/backends"
	"github.com/hicam/hicam/internal/tail"
	"github.com/hicam/hicam/sink"
)

type tailCmd struct {
	File        string       `arg:"" optional:"" help:"Events file, or - for standard input. Default: Kafka if --kafka is set, else --events-file, else events.jsonl in --data-dir."`
	Kafka       []string     `placeholder:"HOST:PORT" help:"Read from these Kafka brokers, comma-separated."`
	TopicPrefix string       `default:"hicam" help:"Start of the topics' names."`
	Topic       []sink.Topic `env:"-" placeholder:"TOPIC" help:"Read only these topics: metrics, sets, distinct."`
	EventsFile  string       `placeholder:"FILE" help:"The server's --events-file, if it has one."`
	DataDir     string       `default:"./hicam-data" help:"The server's data directory."`
	Name        []string     `env:"-" sep:"none" placeholder:"PATTERN" help:"Print only metrics with this name; * matches any text. Repeat for several."`
	Where       []string     `env:"-" sep:"none" placeholder:"TAG=VALUE" help:"Print only events with this tag. Repeat to require several tags, or to allow several values of one."`
	Follow      bool         `env:"-" short:"f" help:"Wait for more events instead of stopping at the current end."`
	FromEnd     bool         `env:"-" help:"Print only events that arrive from now on. Implies --follow."`

	KafkaAccess backends.Kafka `embed:""`
}

func (c *tailCmd) Run(ctx context.Context) error {
	filter, err := tail.NewFilter(c.Name, c.Where)
	if err != nil {
		return err
	}
	cfg := sink.ReaderConfig{Follow: c.Follow || c.FromEnd, FromEnd: c.FromEnd}
	// A file named here wins over flags, which may have come from the server's environment.
	switch {
	case c.File == "-":
		cfg.File = "/dev/stdin"
	case c.File != "":
		cfg.File = c.File
	case len(c.Kafka) > 0:
		cfg.Brokers, cfg.TopicPrefix, cfg.Topics = c.Kafka, c.TopicPrefix, c.Topic
		if cfg.Security, err = c.KafkaAccess.Security(nil); err != nil {
			return err
		}
	case c.EventsFile != "":
		cfg.File = c.EventsFile
	default:
		cfg.File = filepath.Join(c.DataDir, "events.jsonl")
	}
	if cfg.File != "" && len(c.Topic) > 0 {
		return errors.New("--topic needs --kafka: a file has no topics")
	}
	r, err := sink.OpenReader(ctx, cfg)
	if errors.Is(err, fs.ErrNotExist) && c.File == "" {
		return fmt.Errorf("%w; give --kafka or an events file, which hicam serve writes if it has --events-file", err)
	}
	if err != nil {
		return err
	}
	err = tail.Print(ctx, r, filter, os.Stdout, os.Stderr)
	if cfg.Follow && errors.Is(err, context.Canceled) {
		err = nil // an interrupt is how following ends
	}
	return errors.Join(err, r.Close())
}
