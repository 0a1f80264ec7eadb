package faults

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

// step is one fault of the schedule.
type step struct {
	*kind
	seated      []int // the seats that have a reducer when its turn comes
	seat, other int   // the victim, and another reducer
	silent      bool  // the network says nothing, instead of breaking connections
	wide        bool  // the kind's larger form, if it has one
	variant     int   // chooses among the brokers, jumps of the clock, files and harms
	gap         time.Duration
	length      time.Duration
}

func (s step) String() string {
	return fmt.Sprintf("%s seat=%d other=%d silent=%t wide=%t variant=%d length=%v", s.name, s.seat, s.other, s.silent, s.wide, s.variant, s.length)
}

// plan yields the faults of a seed, without end. The first round has each kind once, and later
// ones have each by its weight.
func plan(seed uint64, kinds []kind, seats []int) iter.Seq[step] {
	return func(yield func(step) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		between := func(least, most time.Duration) time.Duration {
			return (least + time.Duration(random.Int64N(int64(most-least)))).Round(10 * time.Millisecond)
		}
		seated, spare := slices.Clone(seats), seatCount-1
		for round := 0; ; round++ {
			for _, k := range deal(random, round == 0, kinds) {
				order := random.Perm(len(seated))
				s := step{
					kind: k, seated: slices.Clone(seated), seat: seated[order[0]], other: seated[order[1]],
					silent: random.IntN(2) == 0, wide: random.IntN(3) == 0, variant: random.IntN(1 << 20),
					gap: between(0, 1500*time.Millisecond), length: between(500*time.Millisecond, 5*time.Second),
				}
				switch k.name {
				case addReducer:
					s.seat, seated = spare, append(seated, spare)
				case drainReducer:
					spare, seated = s.seat, slices.Delete(seated, order[0], order[0]+1)
				}
				if !yield(s) {
					return
				}
			}
		}
	}
}

func deal(random *rand.Rand, first bool, kinds []kind) (deck []*kind) {
	for i := range kinds {
		copies := kinds[i].weight
		if first {
			copies = 1
		}
		deck = append(deck, slices.Repeat([]*kind{&kinds[i]}, copies)...)
	}
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	// There are never fewer than three reducers.
	place := func(name string) int { return slices.IndexFunc(deck, func(k *kind) bool { return k.name == name }) }
	if add, drain := place(addReducer), place(drainReducer); drain < add {
		deck[add], deck[drain] = deck[drain], deck[add]
	}
	return deck
}
