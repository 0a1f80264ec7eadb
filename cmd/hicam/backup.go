package main

import (
	"context"
	"os"

	"github.com/hicam/hicam/internal/remote"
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
