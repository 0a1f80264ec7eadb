package main

import (
	"context"
	"net/url"
	"os"

	"github.com/hicam/hicam/internal/console"
	"github.com/hicam/hicam/internal/remote"
)

type exportCmd struct {
	remote.Server
	Dir  string `arg:"" help:"A new or empty directory."`
	From string `env:"-" placeholder:"TIME" help:"The start: a date, RFC 3339, or relative, as in --from=-7d. Default: the oldest data."`
	To   string `env:"-" placeholder:"TIME" help:"The end, which is not included. Default: the newest data."`
}

func (c *exportCmd) Run(ctx context.Context) error {
	return console.Export(ctx, c.Server, c.Dir, url.Values{"from": {c.From}, "to": {c.To}}, os.Stdout, os.Stderr)
}
