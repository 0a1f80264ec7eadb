package billing

import (
	"math/big"

	"github.com/shopspring/decimal"

	"github.com/hicam/hicam/internal/answer"
)

// Saving is what the same traffic would have cost less, with the dataset in Zone.
type Saving struct {
	Zone   string       `json:"zone"`
	Saving answer.Money `json:"saving"`
	// BreakEvenBytes stands in for the cost of sending the dataset there, as its size
	// is not known. It is nil if sending is free.
	BreakEvenBytes *big.Int `json:"break_even_bytes"`
}

// best tries each zone that reads the dataset. saved gives 0 where a price is missing.
func (d *Dataset) best(prices tariff, rateOf func(link) *rate, saved func(zone string, rateOf func(link) *rate) decimal.Decimal) (best *Saving) {
	var most decimal.Decimal
	for _, reader := range d.Readers {
		sending := rateOf(link{d.Zone, reader.Zone})
		if sending == nil || sending == local {
			continue
		}
		if saving := saved(reader.Zone, rateOf); saving.GreaterThan(most) {
			most, best = saving, &Saving{Zone: reader.Zone, Saving: prices.rounded(saving)}
			if !sending.perByte.IsZero() {
				size, _ := saving.QuoRem(sending.perByte, 0)
				best.BreakEvenBytes = size.BigInt()
			}
		}
	}
	d.bestSaving = decimal.Max(d.bestSaving, most)
	return best
}

// savedByMove has every reader and writer use the new zone, so it needs all of their prices.
func (d *Dataset) savedByMove(zone string, rateOf func(link) *rate) (saved decimal.Decimal) {
	reroute := func(old, next link, bytes *big.Int) bool {
		before, after := rateOf(old), rateOf(next)
		if before == nil || after == nil {
			return false
		}
		saved = saved.Add(before.cost(bytes)).Sub(after.cost(bytes))
		return true
	}
	for l, bytes := range d.reads {
		if !reroute(l, link{zone, l.dst}, bytes) {
			return decimal.Zero
		}
	}
	for l, bytes := range d.writes {
		if !reroute(l, link{l.src, zone}, bytes) {
			return decimal.Zero
		}
	}
	return saved
}

// savedByCopy has a reader use the copy where that is known to be cheaper, and
// sends all that is written on to the copy.
func (d *Dataset) savedByCopy(zone string, rateOf func(link) *rate) (saved decimal.Decimal) {
	for l, bytes := range d.reads {
		if before, after := rateOf(l), rateOf(link{zone, l.dst}); before != nil && after != nil && after.perByte.LessThan(before.perByte) {
			saved = saved.Add(before.cost(bytes)).Sub(after.cost(bytes))
		}
	}
	return saved.Sub(rateOf(link{d.Zone, zone}).cost(d.WrittenBytes))
}
