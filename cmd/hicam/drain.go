package main

import (
	"context"
	"os"

	"github.com/hicam/hicam/internal/remote"
)

type drainCmd struct {
	remote.Server
	Stay bool `env:"-" help:"Leave the drained reducer running until SIGTERM, for a supervisor that would restart it."`
}

func (c *drainCmd) Run(ctx context.Context) error { return c.Drain(ctx, c.Stay, os.Stdout) }
