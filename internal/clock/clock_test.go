package clock

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
)

const day = 24 * time.Hour

// A machine has a Clock, and a wall clock that is off by shift. In a synctest bubble,
// time.Now is the true time.
type machine struct {
	*Clock
	t     *testing.T
	disk  *vfstest.FS
	shift atomic.Int64
	log   strings.Builder
}

func onMachine(t *testing.T, test func(*testing.T, *machine)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(written.AddDate(5, 0, 0)))
		m := &machine{t: t, disk: vfstest.New()}
		m.start()
		test(t, m)
	})
}

func (m *machine) setShift(d time.Duration) { m.shift.Store(int64(d)) }

func (m *machine) start() {
	wall := func() time.Time { return time.Now().Add(time.Duration(m.shift.Load())) }
	m.Clock = Open(Options{File: "clock", FS: m.disk, Wall: wall, Logger: slog.New(slog.NewTextHandler(&m.log, nil))})
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) restart(downtime time.Duration) {
	m.must(m.Save())
	m.must(m.Close())
	time.Sleep(downtime)
	m.start()
}

// run lets time pass, and reads the clock each minute as a server does.
func (m *machine) run(d time.Duration) Reading {
	m.Read()
	for ; d > 0; d -= time.Minute {
		time.Sleep(min(d, time.Minute))
		m.Read()
	}
	return m.Read()
}

// wantOff checks how far a time is ahead of the true one.
func (m *machine) wantOff(what string, got time.Time, least, most time.Duration) {
	m.t.Helper()
	if off := time.Until(got); off < least || off > most {
		m.t.Errorf("%s is off by %v, want %v to %v", what, off, least, most)
	}
}

func TestARightClockIsBelieved(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.run(day)
		m.restart(10 * time.Second)
		r := m.run(2 * time.Minute)
		m.wantOff("Steady", r.Steady, 0, 0)
		m.wantOff("Running", r.Running, -10*time.Second, -10*time.Second)
		if r.Jumped() || r.Skew() != 0 {
			t.Errorf("a short restart left a skew of %v", r.Skew())
		}
	})
}

func TestAJumpForwardIsBelievedGradually(t *testing.T) {
	for name, restart := range map[string]bool{"at a start": true, "while running": false} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(t *testing.T, m *machine) {
				m.run(2 * time.Hour)
				m.setShift(1000 * day)
				if restart {
					m.restart(0)
				}
				r := m.Read()
				m.wantOff("Steady at once", r.Steady, 0, 0)
				if !r.Jumped() || r.Skew() != 1000*day || !r.Latest().Equal(r.Wall) {
					t.Errorf("the jump is not seen: %+v", r)
				}
				m.wantOff("Steady after an hour", m.run(time.Hour).Steady, 55*time.Minute, 65*time.Minute)
				m.wantOff("Steady after a day", m.run(23*time.Hour).Steady, day, 32*time.Hour)
				m.restart(0)
				m.wantOff("Steady after a week", m.run(6*day).Steady, 63*day, 65*day)

				m.setShift(0)
				r = m.Read()
				m.wantOff("Steady once the clock is right", r.Steady, 0, 0)
				m.wantOff("Running", r.Running, 0, 0)
				m.wantOff("Expected", r.Expected, 0, 0)
			})
		})
	}
}

func TestALongDowntimeIsBelievedInTheEnd(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.restart(1000 * day)
		if r := m.run(time.Hour + time.Minute); r.Jumped() {
			t.Error("after an hour, the downtime still holds up what waits for a jump to settle")
		}
		r := m.run(13 * day)
		m.wantOff("Steady", r.Steady, 0, 0)
		m.wantOff("Expected", r.Expected, 0, 0)
		m.wantOff("Running", r.Running, -1000*day, -1000*day)
	})
}

func TestWhatASetBackClockDatedOutlivesTheCorrection(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.run(day)
		m.setShift(-1000 * day)
		r := m.run(10 * time.Minute)
		m.wantOff("Steady", r.Steady, -1000*day, -1000*day)
		m.wantOff("Latest", r.Latest(), 0, 0)
		dated := r.Wall

		m.setShift(0)
		r = m.Read()
		m.wantOff("Steady at the correction", r.Steady, -1000*day, -1000*day)
		if !r.MayBeWithin(dated, time.Hour) || r.Jumped() {
			t.Errorf("at the correction: %+v", r)
		}
		m.wantOff("Steady two days later", m.run(2*day).Steady, 0, 0)
	})
}

func TestADirectoryMadeUnderAWrongClockComesRight(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.setShift(1000 * day)
		m.start()
		present := time.Now()
		m.Suspect(time.Unix(0, 0))
		m.wantOff("Steady after a date that cannot be the present", m.Read().Steady, 1000*day, 1000*day)
		m.Suspect(present)
		m.wantOff("Steady after one that can", m.Read().Steady, 0, 0)

		m.setShift(0)
		m.wantOff("Expected an hour after the correction", m.run(time.Hour+2*time.Minute).Expected, 0, 0)
		m.Suspect(present.AddDate(-2, 0, 0))
		m.wantOff("Steady of a clock that is past its first hour", m.Read().Steady, 0, 0)
	})
}

func TestTheNewestStoredDateStandsInForTheFile(t *testing.T) {
	for name, spoil := range map[string]func(*machine) error{
		"missing": func(m *machine) error { return m.disk.Remove("clock") },
		"damaged": func(m *machine) error { return vfs.WriteFile(m.disk, "clock", []byte("nonsense")) },
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(t *testing.T, m *machine) {
				m.must(m.Save())
				m.must(m.Close())
				m.must(spoil(m))
				m.setShift(1000 * day)
				m.start()
				for _, age := range []time.Duration{day, time.Minute, time.Hour} {
					m.Witness(time.Now().Add(-age))
				}
				m.wantOff("Steady", m.Read().Steady, -time.Minute, -time.Minute)

				m.restart(0)
				m.Witness(time.Now().Add(1000 * day))
				m.wantOff("Steady, from the new file", m.Read().Steady, -time.Minute, -time.Minute)
			})
		})
	}
}

func TestResumeMakesUpForAnOldFile(t *testing.T) {
	onMachine(t, func(_ *testing.T, m *machine) {
		m.must(m.Save())
		stamp := m.run(time.Minute).Running
		m.start()
		m.Resume(stamp)
		m.Resume(stamp.Add(-time.Hour))
		m.wantOff("Running", m.Read().Running, 0, 0)
	})
}

func TestABackupHasTheTimeAtWhichItWasTaken(t *testing.T) {
	onMachine(t, func(_ *testing.T, m *machine) {
		m.must(m.Backup("copy"))
		time.Sleep(30 * day)
		m.wantOff("Steady", Open(Options{File: "copy", FS: m.disk, Wall: time.Now}).Read().Steady, -30*day, -30*day)
	})
}

func TestRunSinceLeavesOutJumpsAndDowntime(t *testing.T) {
	for _, shift := range []time.Duration{day, -day} {
		onMachine(t, func(t *testing.T, m *machine) {
			since := m.run(day).Wall
			m.run(time.Hour)
			m.setShift(shift)
			m.restart(0)
			if got := m.run(time.Hour).RunSince(since); got != 2*time.Hour {
				t.Errorf("with a jump of %v, got %v", shift, got)
			}
		})
	}
}

// Whatever the wall clock does, things age by little more than the time that has passed.
func TestNoSequenceOfJumpsAgesThingsAtOnce(t *testing.T) {
	for seed := range uint64(50) {
		onMachine(t, func(t *testing.T, m *machine) {
			random, began := rand.New(rand.NewPCG(seed, 0)), time.Now()
			for range 30 {
				size := []time.Duration{0, time.Minute, time.Hour, day, 1000 * day}[random.IntN(5)]
				m.setShift(size * time.Duration(random.IntN(5)-2))
				if random.IntN(3) == 0 {
					m.restart(0)
				}
				r := m.run(time.Duration(random.IntN(20)) * time.Minute)
				if r.Steady.After(r.Wall) {
					t.Fatalf("seed %d: Steady is after Wall: %+v", seed, r)
				}
				m.wantOff("Steady", r.Steady, -2001*day, time.Since(began)*6/5+time.Minute)
				m.wantOff("Running", r.Running, 0, 0)
			}
		})
	}
}

func TestKeepSavesAndTellsOfAJump(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		registry := prometheus.NewRegistry()
		m.Expose(registry, "test")
		ctx, stop := context.WithCancel(t.Context())
		go m.Keep(ctx)
		m.run(90 * time.Second)
		m.setShift(day)

		families, err := registry.Gather()
		m.must(err)
		got := map[string]float64{}
		for _, f := range families {
			got[f.GetName()] = f.GetMetric()[0].GetGauge().GetValue()
		}
		for name, want := range map[string]int64{
			"hicam_clock_skew_seconds": 86400, "hicam_retention_lag_seconds": 86400, "hicam_clock_time_seconds": time.Now().Unix() + 86400,
		} {
			if got[name] != float64(want) {
				t.Errorf("%s is %v, want %d", name, got[name], want)
			}
		}

		time.Sleep(2 * time.Minute)
		m.setShift(0)
		stop()
		synctest.Wait()
		if log := m.log.String(); strings.Count(log, "the clock has jumped") != 1 || strings.Count(log, "agrees") != 1 {
			t.Errorf("the log has:\n%s", log)
		}
		m.start()
		m.wantOff("the saved time", m.Read().Running, 0, 0)
	})
}
