package demo

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"
)

const (
	activeUsers     = "active_users"
	population      = 20_000
	visitsPerSecond = 1.5
)

// user is a member of the population. All that is known of one follows from the
// number, so the same users return.
type user uint32

// userSlice is what the set is sliced by.
type userSlice struct{ region, platform string }

func (s userSlice) tags() map[string]string {
	return map[string]string{"region": s.region, "platform": s.platform}
}

// Repeats make a value more common.
var (
	regions   = []string{"americas", "americas", "americas", "europe", "europe", "asia"}
	platforms = []string{"android", "android", "android", "android", "ios", "ios", "ios", "web"}
)

// trait is a fixed random number for each user and n. Small values of n are
// lasting traits, and the rest are days.
func (u user) trait(n int64) uint64 {
	var key [8]byte
	binary.LittleEndian.PutUint64(key[:], uint64(n)<<32|uint64(u))
	return xxhash.Sum64(key[:])
}

func (u user) chance(n int64) float64 { return float64(u.trait(n)) / (1 << 64) }

func (u user) id() string {
	var id uuid.UUID
	binary.LittleEndian.PutUint64(id[:8], u.trait(0))
	binary.LittleEndian.PutUint64(id[8:], u.trait(1))
	return id.String()
}

func (u user) slice() userSlice {
	return userSlice{regions[u.trait(2)%uint64(len(regions))], platforms[u.trait(3)%uint64(len(platforms))]}
}

// isActive reports whether u comes by on at's day. A few users come daily and most
// seldom, new ones keep joining, and weekends are quieter.
func (s *simulation) isActive(u user, at time.Time) bool {
	if joined := time.Duration(u.chance(4) * float64(3*historyDays*day)); s.start.Sub(at) > joined {
		return false
	}
	habit := u.chance(5)
	if weekday := at.Weekday(); weekday == time.Saturday || weekday == time.Sunday {
		habit *= 0.92
	}
	return u.chance(at.Unix()/86400) < 0.01+0.9*habit*habit*habit*habit
}

// visitors yields those who come by in a short while around at.
func (s *simulation) visitors(at time.Time, while time.Duration) iter.Seq[user] {
	return func(yield func(user) bool) {
		for n := roundAtRandom(visitsPerSecond * while.Seconds() * load(at, activeUsers)); n > 0; {
			if u := rand.N[user](population); s.isActive(u, at) {
				if n--; !yield(u) {
					return
				}
			}
		}
	}
}

// regulars yields those who come by on at's day, up to at.
func (s *simulation) regulars(at time.Time) iter.Seq[user] {
	passed := float64(at.Sub(at.Truncate(day))) / float64(day)
	return func(yield func(user) bool) {
		for u := range user(population) {
			if s.isActive(u, at) && u.chance(6) < passed && !yield(u) {
				return
			}
		}
	}
}
