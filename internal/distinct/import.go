package distinct

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/remote"
	"github.com/hicam/hicam/internal/setfile"
)

// A Backfill says where an import goes.
type Backfill struct {
	Server remote.Server
	Name   string
	Day    string   // empty to go by each file's path
	Tags   []string // as key=value

	Replace, AllowEmpty, DryRun bool
	Parallel                    int // days at once
}

// Import sends each day's files to the server as one set, and prints the day and its number of
// ids. A day counts whole or not at all, and one that fails does not stop the others.
func (j Job) Import(ctx context.Context, b Backfill) error {
	var files []string
	for _, name := range j.Files {
		expanded, err := setfile.Expand(ctx, name, j.Options.Format)
		if err != nil {
			return plainly(err)
		}
		files = append(files, expanded...)
	}
	days, err := byDay(files, b.Day)
	if err != nil {
		return err
	}
	im := importer{Job: j, Backfill: b, console: newConsole(j.Stderr), ids: j.Options.Type}
	defer im.console.clear()
	for _, d := range days { // all refusals that take no reading come before any change
		if im.ids, err = b.check(ctx, d.day, im.ids); err != nil {
			return plainly(err)
		}
	}
	workers := max(1, min(b.Parallel, len(days)))
	im.Options.MemoryBytes /= int64(workers)
	im.Options.Note = im.note
	if len(days) == 1 {
		im.Options.Progress, im.sending = im.console.reading, im.console.sending
	}

	var running sync.WaitGroup
	turns, failures := make(chan struct{}, workers), make([]error, len(days))
	for i, d := range days {
		turns <- struct{}{}
		// Days are opened in order, so that the first settles the id type of a new set.
		in, err := im.open(ctx, d)
		running.Go(func() {
			if err == nil {
				err = errors.Join(im.importDay(ctx, d.day, in), in.Close())
			}
			if err != nil {
				failures[i] = fmt.Errorf("%s: %w", d.day, err)
			}
			<-turns
		})
	}
	running.Wait()
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) > 0 && len(days) > 1 {
		failures = append(failures, fmt.Errorf("%d of %d days failed; it is safe to repeat all of them", len(failures), len(days)))
	}
	return plainly(errors.Join(failures...))
}

type importer struct {
	Job
	Backfill
	ids     bitmapagg.IDType // of the set; 0 while it is new, and no day is open
	sending func(fraction float64)

	printing sync.Mutex
	console  *console
}

func (im *importer) note(text string) {
	im.printing.Lock()
	defer im.printing.Unlock()
	im.console.note(text)
}

// open reads text as the set's own type, unless --ids or a set file names one. That is not
// passed off as --ids, which would take a Roaring bitmap's integers for hashes unasked.
func (im *importer) open(ctx context.Context, d dayFiles) (*setfile.Inputs, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	in, err := setfile.Open(ctx, d.files, im.Options)
	if err != nil {
		return nil, err
	}
	typed := slices.ContainsFunc(in.Files, func(f *setfile.File) bool {
		return !slices.Contains([]setfile.Format{"", setfile.Lines, setfile.CSV, setfile.Parquet}, f.Format)
	})
	switch {
	case im.ids == 0:
		im.ids = in.Type
		im.note(fmt.Sprintf("the set %q is new, and takes %s ids from now on; --ids must match what its senders use", im.Name, in.Type))
	case !typed:
		in.Type = im.ids
	case in.Type != im.ids:
		return nil, errors.Join(fmt.Errorf("the set %q takes %s ids, and these are %s ids", im.Name, im.ids, in.Type), in.Close())
	}
	return in, nil
}

func (im *importer) importDay(ctx context.Context, day string, in *setfile.Inputs) error {
	src, err := in.Union(ctx)
	if err != nil {
		return err
	}
	// This finds damage before anything is sent, and is quick beside the sending.
	count, err := bitmapagg.Count(ctx, src, bitmapagg.Options{})
	if err != nil {
		return err
	}
	if count == 0 && !im.AllowEmpty {
		return errors.New("the files have no ids; if that is right, add --allow-empty")
	}
	if im.sending != nil {
		im.console.clear()
	}
	if !im.DryRun {
		counted, err := im.send(ctx, day, src, im.sending)
		if err != nil {
			return err
		}
		if !counted {
			im.note(day + ": the ids are durable, and will count once the server has caught up with its events")
		}
	}
	im.printing.Lock()
	defer im.printing.Unlock()
	im.console.clear()
	_, err = fmt.Fprintf(im.Stdout, "%s\t%d\n", day, count)
	return err
}
