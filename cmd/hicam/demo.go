package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/hicam/hicam/internal/demo"
)

type demoCmd struct {
	Listen         string `default:"127.0.0.1:8470" help:"HTTP address."`
	AllowAnonymous bool   `help:"Listen beyond loopback and answer to any host name, so that anyone can send and read."`
}

func (c *demoCmd) Run(ctx context.Context) error {
	return demo.Run(ctx, demo.Options{
		Listen: c.Listen, AllowAnonymous: c.AllowAnonymous,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		Listening: func(url string) {
			fmt.Printf("Open %s\nThe traffic is simulated. Ctrl-C stops the demo and removes its data.\n", url)
		},
	})
}
