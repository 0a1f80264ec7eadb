package main

import (
	"context"

	"github.com/hicam/hicam/internal/distinct"
	"github.com/hicam/hicam/internal/remote"
)

type distinctImportCmd struct {
	Name       string   `env:"-" required:"" placeholder:"SET" help:"The set to add to, such as active_users."`
	Day        string   `env:"-" placeholder:"DATE" help:"The day of all the files, as 2026-12-25. Default: the date in each file's path."`
	Tag        []string `env:"-" sep:"none" placeholder:"KEY=VALUE" help:"A tag of the members. Repeat for several."`
	Replace    bool     `env:"-" help:"Void all else that the day has with these tags; without --tag, the whole day."`
	AllowEmpty bool     `env:"-" help:"Take a day whose files have no ids. With --replace, that empties it."`
	DryRun     bool     `env:"-" help:"Read and check everything, and change nothing."`
	Parallel   uint8    `env:"-" default:"2" placeholder:"N" help:"Import this many days at once. They share --memory."`
	remote.Server
	distinctInput
}

func (c *distinctImportCmd) Run(ctx context.Context) error {
	return c.job().Import(ctx, distinct.Backfill{
		Server: c.Server, Name: c.Name, Day: c.Day, Tags: c.Tag,
		Replace: c.Replace, AllowEmpty: c.AllowEmpty, DryRun: c.DryRun, Parallel: int(c.Parallel),
	})
}
