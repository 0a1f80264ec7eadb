package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hicam/hicam/internal/remote"
)

type drainCmd struct {
	remote.Server
	Stay    bool          `env:"-" help:"Leave the drained reducer running until SIGTERM, for a supervisor that would restart it."`
	Timeout time.Duration `env:"-" placeholder:"DURATION" help:"Stop waiting after this long, such as 10m, and fail; the drain itself goes on. Default: no limit."`
}

func (c *drainCmd) Validate() error {
	if c.Timeout < 0 {
		return errors.New("--timeout cannot be negative; 0 means no limit")
	}
	return nil
}

func (c *drainCmd) Run(ctx context.Context) error {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("--timeout of %v has passed", c.Timeout))
		defer cancel()
	}
	return c.Drain(ctx, c.Stay, os.Stdout)
}
