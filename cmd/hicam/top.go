package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/prometheus/common/model"
	"golang.org/x/term"

	"github.com/hicam/hicam/internal/console"
	"github.com/hicam/hicam/internal/remote"
)

type topCmd struct {
	remote.Server
	By        []string      `env:"-" default:"app" placeholder:"TAG" help:"What to rank: app (the default), dataset, path, user, owner, host, link (a pair of zones), or other tags, comma-separated."`
	Where     []string      `env:"-" sep:"none" placeholder:"TAG=VALUE" help:"Count only these bytes. Repeat to require several tags, or to allow several values of one."`
	Op        string        `env:"-" enum:"read,write," default:"" placeholder:"read|write" help:"Count only one direction."`
	CrossZone bool          `env:"-" help:"Count only bytes from one zone to another."`
	Last      string        `env:"-" default:"5m" help:"How far to look back, such as 5m, 6h or 7d."`
	Top       uint16        `env:"-" placeholder:"N" help:"How many rows. Default: a screenful, or 20 when printing once."`
	Interval  time.Duration `env:"-" default:"2s" help:"Time between refreshes."`
	Once      bool          `env:"-" help:"Print once, as when the output is not a terminal."`
}

func (c *topCmd) Validate() error {
	if last, err := model.ParseDuration(c.Last); err != nil || last == 0 {
		return fmt.Errorf("--last: %q is not a length of time such as 5m, 6h or 7d", c.Last)
	}
	if strings.TrimSpace(strings.Join(c.By, "")) == "" {
		return errors.New("--by: name a tag, such as app")
	}
	if c.Interval < 100*time.Millisecond {
		return errors.New("--interval: the least is 100ms")
	}
	return nil
}

func (c *topCmd) Run(ctx context.Context) error {
	top := console.Top{Server: c.Server, By: c.By, Where: c.Where, Op: c.Op, CrossZone: c.CrossZone, Last: c.Last, Rows: int(c.Top)}
	if !c.Once && term.IsTerminal(int(os.Stdout.Fd())) && term.IsTerminal(int(os.Stdin.Fd())) && os.Getenv("TERM") != "dumb" {
		screen, err := tcell.NewScreen()
		if err != nil {
			return fmt.Errorf("the terminal: %w; set TERM, or use --once", err)
		}
		return top.Live(ctx, screen, c.Interval)
	}
	top.Rows = cmp.Or(top.Rows, 20)
	return top.Print(ctx, os.Stdout)
}
