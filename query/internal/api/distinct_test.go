package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

func members(name string, at time.Time, ids []string, tags ...string) wire.Event {
	set := bitmapagg.New(bitmapagg.Hash64)
	must(0, set.AddAll(ids))
	var partial bytes.Buffer
	must(set.WriteTo(&partial))
	e := event(wire.KindSet, name, at, tags...)
	e.IDs, e.Partial = set.Type().String(), partial.Bytes()
	return e
}

type visit struct {
	at           time.Time
	user, region string
}

type visits []visit

// users gives those of a region, or of all.
func (all visits) users(from, to time.Time, region string) map[string]bool {
	found := map[string]bool{}
	for _, v := range all {
		if !v.at.Before(from) && v.at.Before(to) && (region == "" || region == v.region) {
			found[v.user] = true
		}
	}
	return found
}

func (r *rig) visit() (all visits) {
	rng := rand.New(rand.NewPCG(4, 3))
	var events []wire.Event
	for i := range 200 {
		at, region := now.Add(-upTo(rng, pick(rng, 50*time.Minute, 40*24*time.Hour, 40*24*time.Hour))).Truncate(time.Minute), pick(rng, "eu", "us")
		ids := []string{fmt.Sprint("once", i)}
		for range 10 {
			ids = append(ids, fmt.Sprint(rng.IntN(600)))
		}
		for _, id := range ids {
			all = append(all, visit{at, id, region})
		}
		events = append(events, members("users", at, ids, "region="+region))
	}
	r.commit(events...)
	return all
}

func TestDistinctCountsEqualANaiveModel(t *testing.T) {
	r := newRig(t, "")
	model, tomorrow := r.visit(), daysAgo(-1)
	for params, span := range map[string][2]time.Time{
		"":                              {today, tomorrow},
		"period=week":                   {daysAgo(4), daysAgo(-3)},
		"period=month&from=2026-11-20":  {daysAgo(54), daysAgo(24)},
		"period=quarter":                {daysAgo(85), daysAgo(-7)},
		"from=-10d":                     {daysAgo(10), tomorrow},
		"from=2026-12-03&to=2026-12-14": {daysAgo(22), daysAgo(11)},
		"to=2026-12-14":                 {daysAgo(12), daysAgo(11)},
	} {
		a := r.ask("/v1/distinct?name=users&" + params)
		want := len(model.users(span[0], span[1], ""))
		r.equal(params, []any{stamp(a.From), stamp(a.To), a.Rows[0].Value, a.IDs, a.CollisionOdds},
			[]any{stamp(span[0]), stamp(span[1]), want, "hash64", bitmapagg.CollisionOdds(bitmapagg.Hash64, uint64(want))})
	}
	online := r.ask("/v1/distinct?name=users&from=-10m&where=region=eu")
	r.equal("online", online.Rows[0].Value, len(model.users(now.Add(-10*time.Minute).Truncate(time.Minute), tomorrow, "eu")))

	weeks := r.ask("/v1/distinct?name=users&from=-14d&each=week&by=region").Rows
	_, records := r.csv("/v1/distinct?name=users&from=-14d&each=week&by=region")
	r.equal("rows", len(weeks), 6)
	for i, row := range weeks {
		want := len(model.users(row.Time, row.Time.AddDate(0, 0, 7), row.Tags["region"]))
		r.equal("a week", []any{row.Value, records[i+1][:3]}, []any{want, []any{row.Tags["region"], stamp(row.Time), want}})
	}
}

func TestMembersAndCohortsEqualANaiveModel(t *testing.T) {
	r := newRig(t, "")
	model, tomorrow := r.visit(), daysAgo(-1)
	for i := 0; i < len(model); i += 110 { // those who came once
		v := model[i]
		a := r.ask("/v1/distinct/contains?name=users&from=-20d", "member="+v.user)
		if a.Contains != !v.at.Before(daysAgo(20)) || a.Contains != (a.LastSeen != nil) || a.Contains && stamp(*a.LastSeen)[:10] != stamp(v.at)[:10] {
			t.Errorf("%v: got %v, %v", v, a.Contains, a.LastSeen)
		}
	}
	first := model.users(daysAgo(11), daysAgo(4), "eu")
	for params, second := range map[string]map[string]bool{
		"second_period=week":                    model.users(daysAgo(4), tomorrow, "eu"),
		"second_where=region=us":                model.users(daysAgo(11), daysAgo(4), "us"),
		"second_where=&second_from=2026-12-24":  model.users(daysAgo(1), tomorrow, ""),
		"second_where_not=region=eu&second_to=": model.users(daysAgo(11), daysAgo(4), "us"),
	} {
		both := 0
		for user := range first {
			if second[user] {
				both++
			}
		}
		a := r.ask("/v1/distinct/overlap?name=users&where=region=eu&period=week&from=-7d&" + params)
		r.equal(params, []any{a.First.Value, a.Second.Value, a.Both, *a.Share}, []any{len(first), len(second), both, float64(both) / float64(len(first))})
	}
	r.equal("the share of nobody", r.ask("/v1/distinct/overlap?name=users&where=region=moon").Share, nil)
}

func TestALongCountShowsItsProgress(t *testing.T) {
	r := newRig(t, "")
	// The store takes a count for long if it unites very many series.
	const want = 100
	var events []wire.Event
	for i := range 9000 {
		events = append(events, members("users", daysAgo(1), []string{fmt.Sprint(i % want)}, fmt.Sprint("page=", i), fmt.Sprint("half=", i%2)))
	}
	r.commit(events...)
	r.tick.Store(int64(progressEvery))
	res, body := r.get("/v1/distinct?name=users&from=-1d&where_not=page=0&progress=true")
	lines := strings.Split(strings.TrimSpace(string(body)), "\n")
	if len(lines) < 2 || res.Header.Get("Content-Type") != "application/x-ndjson" {
		t.Fatalf("%v\n%s", res.Header, body)
	}
	var done float64
	for _, line := range lines[:len(lines)-1] {
		before := done
		if _, err := fmt.Sscanf(line, `{"progress":%g}`, &done); err != nil || done < before || done > 1 {
			t.Errorf("%s after %v", line, before)
		}
	}
	var a result
	must(0, json.Unmarshal([]byte(lines[len(lines)-1]), &a))
	r.equal("the count", a.Rows[0].Value, want)

	r.configure("query: {max_rows: 1}")
	res, body = r.get("/v1/distinct?name=users&by=half&from=-1d&progress=true")
	r.mentions("a failure after the first line", res.Status+string(body), "200", `{"progress":`, "\n"+`{"error":"`, "max_rows")
}
