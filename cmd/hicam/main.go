// Command hicam is the HiCam server and its tools. Run hicam --help.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// A flag that says where HiCam is, how to reach it, or how it runs is also the variable HICAM_<FLAG>.
// One that says what a command is asked has none (env:"-"): a variable that was set for another
// command, or for a client, would change the answer unseen.
type cli struct {
	Serve       serveCmd       `cmd:"" help:"Take batches of metrics, sum them, flush events, and answer questions."`
	Demo        demoCmd        `cmd:"" help:"Run a server with simulated traffic, to see the dashboard alive."`
	Tail        tailCmd        `cmd:"" help:"Print events from Kafka or a file, each once."`
	Top         topCmd         `cmd:"" help:"Show who moves the most bytes, live."`
	Report      reportCmd      `cmd:"" help:"Print who pays what for bytes between zones."`
	Distinct    distinctCmd    `cmd:"" help:"Count distinct ids exactly, and store, merge and compare sets of them."`
	Export      exportCmd      `cmd:"" help:"Write a running server's sums, gauges and histograms as Hive-partitioned Parquet."`
	Backup      backupCmd      `cmd:"" help:"Copy a running server's stores into one file."`
	Restore     restoreCmd     `cmd:"" help:"Unpack a backup into a data directory."`
	Drain       drainCmd       `cmd:"" help:"Take a reducer out of its cluster for good, losing nothing."`
	CheckConfig checkConfigCmd `cmd:"" help:"Check a configuration file."`
	Version     versionCmd     `cmd:"" help:"Print the version of HiCam and of its formats."`
}

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&cli{},
		kong.Name("hicam"),
		kong.Description("HiCam sums metrics from many short-lived containers, and counts every acknowledged byte once."),
		kong.DefaultEnvars("HICAM"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	parser := newParser(ctx)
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
