package discovery

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
)

// The vectors were computed with Python's hashlib from the rule in Home's comment.
func TestHomeMatchesVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/homes.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors struct {
		Cases []struct {
			IDs       []string
			Key, Home string
		}
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors.Cases) == 0 {
		t.Fatalf("%d vectors, error %v", len(vectors.Cases), err)
	}
	for _, c := range vectors.Cases {
		var reducers []Reducer
		for _, id := range c.IDs {
			reducers = append(reducers, Reducer{ID: id, Address: id + ":1"})
		}
		for range 2 {
			if got, ok := Home(reducers, c.Key); !ok || got != (Reducer{ID: c.Home, Address: c.Home + ":1"}) {
				t.Errorf("Home(%v, %q) = %v, %v; want %s", reducers, c.Key, got, ok, c.Home)
			}
			slices.Reverse(reducers)
		}
	}
}

func TestNoHomeWithoutReducers(t *testing.T) {
	if got, ok := Home(nil, "app"); ok {
		t.Errorf("got %v", got)
	}
}

func TestHomeIsBalancedAndMovesOnlyWhatItMust(t *testing.T) {
	const keys = 20_000
	var all []Reducer
	for i := range 10 {
		all = append(all, Reducer{ID: fmt.Sprint("reducer-", i)})
	}
	gone, rest := all[3], slices.Delete(slices.Clone(all), 3, 4)
	load, inherited := map[Reducer]int{}, map[Reducer]int{}
	for i := range keys {
		key := fmt.Sprintf("application_1735_%04d", i)
		before, _ := Home(all, key)
		after, _ := Home(rest, key)
		load[before]++
		if before == gone {
			inherited[after]++
		} else if after != before {
			t.Fatalf("%s moved from %s to %s when %s left", key, before.ID, after.ID, gone.ID)
		}
	}
	// Both bounds are about four standard deviations wide.
	for _, r := range all {
		if load[r] < 1830 || load[r] > 2170 {
			t.Errorf("%s is home to %d of %d keys, want about a tenth", r.ID, load[r], keys)
		}
	}
	for _, r := range rest {
		if inherited[r] < 162 || inherited[r] > 282 {
			t.Errorf("%s inherits %d of %d keys, want about a ninth", r.ID, inherited[r], load[gone])
		}
	}
}
