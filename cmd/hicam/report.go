package main

import (
	"context"
	"net/url"
	"os"

	"github.com/hicam/hicam/internal/console"
	"github.com/hicam/hicam/internal/remote"
)

type reportCmd struct {
	remote.Server
	Month  string   `env:"-" placeholder:"YYYY-MM" help:"The month to bill, or last. Default: this one."`
	From   string   `env:"-" placeholder:"TIME" help:"In place of --month: the start, as a date, RFC 3339, or relative as in --from=-7d."`
	To     string   `env:"-" placeholder:"TIME" help:"The end, which is not included. Default: now."`
	By     []string `env:"-" default:"user" placeholder:"TAG" help:"Who pays: user (the default), owner, or other tags, comma-separated."`
	Where  []string `env:"-" sep:"none" placeholder:"TAG=VALUE" help:"Bill only these bytes. Repeat to require several tags, or to allow several values of one."`
	Format string   `enum:"table,csv" default:"table" env:"-" help:"table or csv."`
}

func (c *reportCmd) Run(ctx context.Context) error {
	question := url.Values{"month": {c.Month}, "from": {c.From}, "to": {c.To}, "by": c.By, "where": c.Where}
	return console.Report(ctx, c.Server, question, c.Format == "csv", os.Stdout, os.Stderr)
}
