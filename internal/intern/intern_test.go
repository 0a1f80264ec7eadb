package intern

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestTableAgreesWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var table Table
	for _, keys := range []int{1, 50_000, 5, 700, 3} {
		table.Reset()
		model := map[string]uint32{}
		for range 3 * keys {
			key := strconv.Itoa(rng.IntN(keys))[1:] // the empty key too
			want, known := model[key]
			if _, found := table.Find([]byte(key)); found != known {
				t.Fatalf("Find(%q) = %v, want %v", key, found, known)
			}
			if !known {
				want = uint32(len(model))
				model[key] = want
			}
			if got := table.Add([]byte(key)); got != want || string(table.Key(got)) != key {
				t.Fatalf("Add(%q) = %d, holding %q; want %d", key, got, table.Key(got), want)
			}
		}
		if table.Len() != len(model) {
			t.Fatalf("Len() = %d, want %d", table.Len(), len(model))
		}
	}
}
