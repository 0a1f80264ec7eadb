package main

import (
	"context"
	"os"

	"github.com/hicam/hicam/internal/remote"
	"github.com/hicam/hicam/internal/server"
)

type backupCmd struct {
	remote.Server
	File string `arg:"" help:"The tar file to write, or - for standard output."`
}

func (c *backupCmd) Run(ctx context.Context) error {
	if c.File == "-" {
		return c.Backup(ctx, os.Stdout)
	}
	return c.BackupToFile(ctx, c.File)
}

type restoreCmd struct {
	File    *os.File `arg:"" help:"What hicam backup wrote, or - for standard input."`
	DataDir string   `default:"./hicam-data" help:"The data directory, which must have no stores and no running server."`
}

func (c *restoreCmd) Run() error { return server.Restore(c.File, c.DataDir) }
