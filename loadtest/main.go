// Command loadtest measures HiCam beside its peers, and checks what each puts
// out against what it was given. It runs on Linux and uses only loopback.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/hicam/hicam/internal/faults"
)

type cli struct {
	Ingest   ingestCmd    `cmd:"" help:"Measure a reducer's CPU and memory, from HTTP to Kafka, beside vmagent's stream aggregation."`
	Distinct distinctCmd  `cmd:"" help:"Measure the size and speed of distinct sets, beside Roaring, a Go map, DuckDB and ClickHouse."`
	Faults   faults.Trial `cmd:"" help:"Break a cluster by a seeded schedule, and check against a ledger that nothing is lost or doubled."`
	Crowd    crowdCmd     `cmd:"" help:"Time the acknowledgements of 10,000 reporters at one reducer."`
	Overload overloadCmd  `cmd:"" help:"Offer a reducer twice its capacity, and check that it refuses the excess with flat memory."`
	Soak     soakCmd      `cmd:"" help:"Send ever-new apps and paths for half an hour, and check that memory levels off."`
	Day      dayCmd       `cmd:"" help:"Replay a slice of a day of 6.7 M containers, and extrapolate what the whole day takes."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	k := kong.Parse(&cli{}, kong.Name("loadtest"), kong.BindTo(ctx, (*context.Context)(nil)))
	k.FatalIfErrorf(k.Run())
}
