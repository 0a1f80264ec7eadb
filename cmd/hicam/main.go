// Command hicam is the HiCam server and its tools. Run hicam --help.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type cli struct {
	Serve       serveCmd       `cmd:"" help:"Take batches of metrics, sum them, and flush events."`
	Tail        tailCmd        `cmd:"" help:"Print events from Kafka or a file, each once."`
	Distinct    distinctCmd    `cmd:"" help:"Count distinct ids exactly, and store, merge and compare sets of them."`
	CheckConfig checkConfigCmd `cmd:"" help:"Check a configuration file."`
	Version     versionCmd     `cmd:"" help:"Print the version of HiCam and of its formats."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	parser := kong.Must(&cli{},
		kong.Name("hicam"),
		kong.Description("HiCam sums metrics from many short-lived containers, and counts every acknowledged byte once."),
		kong.DefaultEnvars("HICAM"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err == nil {
		err = command.Run()
	}
	parser.FatalIfErrorf(withContainsStatus(args, err))
}
