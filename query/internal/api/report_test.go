package api

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/wire"
)

const datedPrices = `
prices:
  unit: GiB
  links:
    - {from: a, to: b, price: 0.07, since: 2026-12-15}
    - {from: a, to: b, price: 0.1}
    - {from: a, to: "*", price: 0.333333333333333333, since: 2026-11-20}
    - {from: b, to: a, price: 0, since: 2026-12-24}
`

// priceAt is datedPrices, written out. It is empty for no price.
func priceAt(src, dst string, at time.Time) string {
	switch day := at.In(india).Format(time.DateOnly); {
	case src == "unknown" || dst == "unknown":
	case src == dst, src == "b" && dst == "a" && day >= "2026-12-24":
		return "0"
	case src == "a" && dst == "b" && day >= "2026-12-15":
		return "0.07"
	case src == "a" && dst == "b":
		return "0.1"
	case src == "a" && day >= "2026-11-20":
		return "0.333333333333333333"
	}
	return ""
}

func rational(m *answer.Money) *big.Rat {
	if m == nil {
		return new(big.Rat)
	}
	x, _ := new(big.Rat).SetString(string(*m))
	return x
}

func TestTheBillEqualsANaiveModel(t *testing.T) {
	r, rng := newRig(t, datedPrices), rand.New(rand.NewPCG(4, 4))
	var events []wire.Event
	for range 3000 {
		// Many fall in the minutes around a midnight, where prices and months change.
		at := daysAgo(rng.IntN(56)).Add(pick(rng, -time.Minute, 0, upTo(rng, 10*time.Hour)))
		src, dst := pick(rng, "a", "a", "b", "c", "unknown"), pick(rng, "a", "b", "c", "unknown")
		events = append(events, moved(at, pick(rng, rng.Int64N(1e11), math.MaxInt64), "read", src, dst, "user="+pick(rng, "etl", "ml", ""), "app="+pick(rng, "x", "y")))
	}
	r.commit(events...)
	for params, span := range map[string][2]time.Time{
		"": {daysAgo(24), daysAgo(-7)}, "month=last": {daysAgo(54), daysAgo(24)}, "month=2026-11&by=user,app,src_zone": {daysAgo(54), daysAgo(24)},
		"from=2026-11-19&to=2026-12-16": {daysAgo(36), daysAgo(9)},
	} {
		bill := decode[answer.Bill](r, "/v1/report?"+params)
		r.equal(params, []string{stamp(bill.From), stamp(bill.To)}, []string{stamp(span[0]), stamp(span[1])})
		want, got := map[string]*big.Int{}, map[string]*big.Int{}
		for _, e := range events {
			if at, src, dst := time.UnixMilli(e.WindowStart), e.Tags["src_zone"], e.Tags["dst_zone"]; !at.Before(span[0]) && at.Before(span[1]) {
				addTo(want, fmt.Sprint([]string{e.Tags["user"], src, dst, priceAt(src, dst, at)}), big.NewInt(e.Value))
			}
		}
		var all []answer.Line
		for i, payer := range bill.Rows {
			for _, l := range payer.Lines {
				price := ""
				if l.Price != nil {
					price = string(*l.Price)
				}
				addTo(got, fmt.Sprint([]string{payer.Tags["user"], l.SrcZone, l.DstZone, price}), l.Bytes)
				exact := new(big.Rat).Mul(rational(l.Price), new(big.Rat).SetFrac(l.Bytes, big.NewInt(1<<30)))
				r.equal("a line's cost", []any{rational(l.ExactCost), rational(l.Cost)}, []any{exact, rational(new(answer.Money(exact.FloatString(2))))})
				r.equal("a line's status", []bool{l.Status == "unpriced", l.Status == "local"}, []bool{price == "", price != "" && l.SrcZone == l.DstZone})
			}
			r.addsUp(payer.Lines, payer.Charge)
			if all = append(all, payer.Lines...); i > 0 && rational(&payer.Cost).Cmp(rational(&bill.Rows[i-1].Cost)) > 0 {
				t.Errorf("%s: payer %d is out of order", params, i)
			}
		}
		r.addsUp(all, bill.Total)
		r.equal(params, []any{got, bill.Warnings}, []any{want, []string{}})
	}
}

func (r *rig) addsUp(lines []answer.Line, c answer.Charge) {
	r.Helper()
	bytes, unpriced, cost, exact := new(big.Int), new(big.Int), new(big.Rat), new(big.Rat)
	for _, l := range lines {
		if bytes.Add(bytes, l.Bytes); l.Price == nil {
			unpriced.Add(unpriced, l.Bytes)
		}
		cost.Add(cost, rational(l.Cost))
		exact.Add(exact, rational(l.ExactCost))
	}
	r.equal("the sum of lines", []any{c.Bytes, c.UnpricedBytes, rational(&c.Cost), rational(&c.ExactCost)}, []any{bytes, unpriced, cost, exact})
}

func TestASumAcrossMidnightIsBilledOnce(t *testing.T) {
	r := newRig(t, datedPrices)
	for i, midnight := range []time.Time{daysAgo(24), daysAgo(10)} { // of the month, and of a price
		e := moved(midnight.Add(-30*time.Minute), int64(i+1)<<30, "read", "a", "b", "user=etl")
		e.WindowMS = time.Hour.Milliseconds()
		r.commit(e)
	}
	november, december := decode[answer.Bill](r, "/v1/report?month=last"), decode[answer.Bill](r, "/v1/report")
	r.equal("the months", []any{november.Total.Cost, december.Total.Cost, november.To.Equal(december.From)}, "[0.10 0.20 true]")
	r.mentions("the warnings", december.Warnings, "in the bill before", "have the price before")
}

func TestABillWithoutZonesIsAllUnpriced(t *testing.T) {
	r := newRig(t, datedPrices)
	r.commit(counter("fs.bytes", now, 7, "user=etl"))
	_, records := r.csv("/v1/report?")
	r.equal("CSV", fmt.Sprintf("%q", records[1:]), `[["etl" "unknown" "unknown" "unpriced" "" "7" "" "GiB" "" "" "USD"]]`)
}

func TestAReloadRepricesInTheCurrencysOwnCoins(t *testing.T) {
	r := newRig(t, "")
	r.commit(moved(now, 25e11, "read", "a", "b", "user=etl"), moved(now, 5, "read", "a", "b", "user=ml"))
	for settings, want := range map[string]string{
		"{}": "{2500000000000 2500000000000 0.00 0}",
		"{currency: JPY, unit: TB, links: [{from: a, to: b, price: 1}]}":        "{2500000000000 0 3 2.5}",
		"{currency: KWD, unit: TB, links: [{from: a, to: b, price: .001}]}":     "{2500000000000 0 0.003 0.0025}",
		`{links: [{from: "*", to: b, price: 1}, {from: a, to: "*", price: 2}]}`: "{2500000000000 0 5000.00 5000}",
	} {
		r.configure("prices: " + settings)
		r.equal(settings, decode[answer.Bill](r, "/v1/report?where=user=etl").Total, want)
	}
}
