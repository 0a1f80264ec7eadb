package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hicam/hicam/bitmapagg"
)

// spillJob gives each thread a Builder, an equal share of the budget and a stretch of the
// stream. Repeats reach back into other threads' stretches, so only the union has the count.
func spillJob(ctx context.Context, j job, o *outcome) error {
	done, peak := make(chan struct{}), make(chan int64)
	go func() { peak <- peakDisk(j.Dir, done) }()
	sources := make([]bitmapagg.Source, j.Threads)
	err := o.Work.spend(func() error {
		var g errgroup.Group
		for i := range sources {
			b := bitmapagg.NewBuilder(bitmapagg.Hash64, bitmapagg.BuilderOptions{MemoryBytes: j.Memory / int64(j.Threads), TempDir: j.Dir})
			defer func() { _ = b.Close() }()
			g.Go(func() (err error) {
				id, length, threads := texts(), streamLength(j.IDs), uint64(j.Threads)
				for index := range indexes(length*uint64(i)/threads, length*uint64(i+1)/threads) {
					if err := b.AddBytes(id(index)); err != nil {
						return err
					}
				}
				sources[i], err = b.Finish()
				return err
			})
		}
		if err := g.Wait(); err != nil {
			return err
		}
		err := countUnion(ctx, sources, o)
		o.Stored = diskInUse(j.Dir)
		return err
	})
	close(done)
	o.Stored = max(o.Stored, <-peak)
	written, procErr := procValue("/proc/self/io", "wchar")
	if err := errors.Join(err, procErr); err != nil {
		return err
	}
	o.Written, err = strconv.ParseInt(written, 10, 64)
	return err
}

func peakDisk(dir string, done <-chan struct{}) (peak int64) {
	for {
		select {
		case <-done:
			return peak
		case <-time.After(200 * time.Millisecond):
			peak = max(peak, diskInUse(dir))
		}
	}
}

// diskInUse sums the files under dir that this process has open, which finds unlinked ones too.
func diskInUse(dir string) (size int64) {
	dir, _ = filepath.EvalSymlinks(dir)
	fds, _ := filepath.Glob("/proc/self/fd/*")
	for _, fd := range fds {
		path, _ := os.Readlink(fd)
		if info, err := os.Stat(fd); err == nil && strings.HasPrefix(path, dir+"/") {
			size += info.Size()
		}
	}
	return size
}
