package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hicam/hicam/bitmapagg"
)

const (
	storedDays = 90
	lookups    = 20_000
)

// A habit is a kind of returning user: how many there are, as a percentage of one day's
// members, and on what percentage of days each comes. With the visitors, who come once, they
// make up a day, and a day is a fifth of a month.
var habits = []struct{ users, days uint64 }{{50, 90}, {120, 30}, {320, 5}}

const visitorPercent = 3

// dayMembers yields a day's users, ascending. There are about perDay.
func dayMembers(perDay, day uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		var user uint64
		for _, h := range habits {
			for end := user + perDay*h.users/100; user < end; user++ {
				if scramble(user*storedDays+day, 64)>>32 < h.days<<32/100 && !yield(user) {
					return
				}
			}
		}
		visitors := perDay * visitorPercent / 100
		for i := range visitors {
			if !yield(user + day*visitors + i) {
				return
			}
		}
	}
}

// population is more than any user's number.
func population(perDay uint64) uint64 {
	percent := uint64(storedDays * visitorPercent)
	for _, h := range habits {
		percent += h.users
	}
	return perDay * percent / 100
}

type userBits []uint64

func newUserBits(perDay uint64) userBits { return make(userBits, population(perDay)/64+1) }
func (b userBits) has(user uint64) bool  { return b[user/64]>>(user%64)&1 != 0 }

func (b userBits) set(user uint64) { b[user/64] |= 1 << (user % 64) }

func dayFile(dir string, day uint64) string { return filepath.Join(dir, fmt.Sprint("day-", day)) }

// daysJob stores the days. Its count is the true one of their union, from a bit for each user.
func daysJob(ctx context.Context, j job, o *outcome) error {
	var members, stored atomic.Int64
	ever := newUserBits(j.IDs)
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(runtime.NumCPU())
	for day := range uint64(storedDays) {
		g.Go(func() error {
			set, id, today := bitmapagg.New(bitmapagg.Hash64), texts(), newUserBits(j.IDs)
			var n uint64
			for user := range dayMembers(j.IDs, day) {
				if err := set.AddBytes(id(user)); err != nil {
					return err
				}
				today.set(user)
				n++
			}
			for i, word := range today {
				atomic.OrUint64(&ever[i], word)
			}
			size, err := storeSet(set, dayFile(j.Dir, day))
			members.Add(int64(n))
			stored.Add(size)
			return errors.Join(err, ctx.Err(), checkCount(set.Count(), n, true))
		})
	}
	err := g.Wait()
	for _, word := range ever {
		o.Count += uint64(bits.OnesCount64(word))
	}
	o.Members, o.Stored = uint64(members.Load()), stored.Load()
	return err
}

// storeSet syncs, so that no writeback runs beside a later measurement.
func storeSet(s *bitmapagg.Set, path string) (int64, error) {
	f, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	size, err := s.WriteTo(w)
	return size, errors.Join(err, w.Flush(), f.Sync(), f.Close())
}

func unionJob(ctx context.Context, j job, o *outcome) error {
	return o.Work.spend(func() error {
		var days []bitmapagg.Source
		for day := range uint64(storedDays) {
			s, err := bitmapagg.OpenFile(dayFile(j.Dir, day))
			if err != nil {
				return err
			}
			defer func() { _ = s.Close() }()
			days = append(days, s)
		}
		return countUnion(ctx, days, o)
	})
}

func countUnion(ctx context.Context, sources []bitmapagg.Source, o *outcome) error {
	union, err := bitmapagg.Union(sources...)
	if err == nil {
		o.Count, err = bitmapagg.Count(ctx, union, bitmapagg.Options{})
	}
	return err
}

// lookupJob asks the first day for random users, members and others in turn. Work is opening
// the file and the first answer; its count is the number of right answers.
func lookupJob(_ context.Context, j job, o *outcome) error {
	members := newUserBits(j.IDs)
	for user := range dayMembers(j.IDs, 0) {
		members.set(user)
	}
	var s *bitmapagg.Stored
	err := o.Work.spend(func() (err error) {
		if s, err = bitmapagg.OpenFile(dayFile(j.Dir, 0)); err == nil {
			_, err = s.Contains("first")
		}
		return err
	})
	if s != nil {
		defer func() { _ = s.Close() }()
	}
	if err != nil {
		return err
	}
	var times []time.Duration
	for draw, id := uint64(0), texts(); len(times) < lookups; draw++ {
		user, want := scramble(draw, 64)%population(j.IDs), len(times)%2 == 0
		if members.has(user) != want {
			continue
		}
		text := string(id(user))
		start := time.Now()
		got, err := s.Contains(text)
		times = append(times, time.Since(start))
		if err != nil {
			return err
		}
		if got == want {
			o.Count++
		}
	}
	slices.Sort(times)
	o.Median, o.P99 = times[lookups/2], times[lookups*99/100]
	return nil
}
