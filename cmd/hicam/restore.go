package main

import (
	"os"

	"github.com/hicam/hicam/internal/server"
)

type restoreCmd struct {
	File    *os.File `arg:"" help:"What hicam backup wrote, or - for standard input."`
	DataDir string   `default:"./hicam-data" help:"The data directory, which must have no stores and no running server."`
}

func (c *restoreCmd) Run() error { return server.Restore(c.File, c.DataDir) }
