package billing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/ask"
)

// An account collects one payer's bytes.
type account struct {
	key   string
	tags  map[string]string
	items map[item]*big.Int
	sum
}

// An item becomes a line.
type item struct {
	link
	rate *rate
}

// Bill charges the traffic to the groups of by. Of the answer's Completeness, it
// sets the range and its own warnings.
func (t Traffic) Bill(ctx context.Context, by []string) (answer.Bill, error) {
	bill := answer.Bill{By: by, Currency: t.Config.Prices.Currency, Unit: t.Config.Prices.Unit, Rows: []answer.Payer{}}
	prices, accounts := newTariff(t.Config), map[string]*account{}
	// One question for each stretch of constant prices. The store widens a range to
	// the rows that it has, so each starts where the last really ended.
	edges := prices.edges(t.From, t.To)
	bill.To = t.From
	for i, end := range edges[1:] {
		if i > 0 && !bill.To.Equal(edges[i]) {
			bill.Warnings = append(bill.Warnings, fmt.Sprintf("Prices changed at %s, within a stretch that is stored as one sum. Bytes up to %s have the price before.",
				t.stamp(edges[i]), t.stamp(bill.To)))
		}
		if !bill.To.Before(end) {
			continue
		}
		a, err := t.between(bill.To, end).ask(ctx, t.withZones(by...), 0)
		if err != nil {
			return bill, err
		}
		if i == 0 {
			bill.From = a.From
		} else if a.From.Before(bill.To) {
			return bill, ask.Errorf(ask.ErrBusy, "the data around %s changed while the bill was made; ask again", t.stamp(bill.To))
		}
		bill.To = a.To
		rateOf := prices.at(edges[i])
		for _, row := range a.Rows {
			l := linkOf(row.Tags)
			add(accountOf(accounts, by, row.Tags).items, item{l, rateOf(l)}, row.Value)
		}
		if len(accounts) > t.Config.Query.MaxRows {
			return bill, ask.Errorf(ask.ErrLimit, "the bill has more than %d payers (query.max_rows); use where, or fewer tags in by", t.Config.Query.MaxRows)
		}
	}

	var total sum
	lines := map[*account][]answer.Line{}
	for _, a := range accounts {
		lines[a] = a.settle(prices)
		total.add(&a.sum)
	}
	for _, a := range slices.SortedFunc(maps.Values(accounts), func(a, b *account) int {
		return cmp.Or(b.cost.Cmp(a.cost), b.exact.Cmp(a.exact), b.bytes.Cmp(&a.bytes), strings.Compare(a.key, b.key))
	}) {
		bill.Rows = append(bill.Rows, answer.Payer{Tags: a.tags, Charge: a.charge(prices), Lines: lines[a]})
	}
	bill.Total = total.charge(prices)
	return bill, nil
}

func (t Traffic) stamp(moment time.Time) string {
	return moment.In(t.Config.Location()).Format(time.RFC3339)
}

func accountOf(accounts map[string]*account, by []string, tags map[string]string) *account {
	var key string
	own := map[string]string{}
	for _, tag := range by {
		if key += fmt.Sprintf("%q", tags[tag]); tags[tag] != "" {
			own[tag] = tags[tag]
		}
	}
	if accounts[key] == nil {
		accounts[key] = &account{key: key, tags: own, items: map[item]*big.Int{}}
	}
	return accounts[key]
}

func add[K comparable](sums map[K]*big.Int, key K, n *big.Int) {
	if sums[key] == nil {
		sums[key] = new(big.Int)
	}
	sums[key].Add(sums[key], n)
}

// settle prices the items, and adds them up. Only a line is ever rounded, so that
// anyone can check it, and no payer's cost depends on another's.
func (a *account) settle(prices tariff) (lines []answer.Line) {
	for it, bytes := range a.items {
		line := answer.Line{SrcZone: it.src, DstZone: it.dst, Status: answer.Unpriced, Bytes: bytes}
		a.bytes.Add(&a.bytes, bytes)
		if it.rate == nil {
			a.unpriced.Add(&a.unpriced, bytes)
		} else {
			exact := it.rate.cost(bytes)
			a.exact, a.cost = a.exact.Add(exact), a.cost.Add(exact.Round(prices.digits))
			line.Status, line.Since, line.Price = answer.Priced, it.rate.Since, new(answer.Money(it.rate.Price))
			line.Cost, line.ExactCost = new(prices.rounded(exact)), new(answer.Money(exact.String()))
		}
		if it.rate == local {
			line.Status = answer.Local
		}
		lines = append(lines, line)
	}
	order := []string{answer.Priced, answer.Unpriced, answer.Local}
	slices.SortFunc(lines, func(a, b answer.Line) int {
		return cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status),
			strings.Compare(a.SrcZone, b.SrcZone), strings.Compare(a.DstZone, b.DstZone), strings.Compare(a.Since, b.Since), b.Bytes.Cmp(a.Bytes))
	})
	return lines
}

// A sum is of lines.
type sum struct {
	bytes, unpriced big.Int
	cost, exact     decimal.Decimal
}

func (s *sum) add(other *sum) {
	s.bytes.Add(&s.bytes, &other.bytes)
	s.unpriced.Add(&s.unpriced, &other.unpriced)
	s.cost, s.exact = s.cost.Add(other.cost), s.exact.Add(other.exact)
}

func (s *sum) charge(prices tariff) answer.Charge {
	return answer.Charge{Bytes: &s.bytes, UnpricedBytes: &s.unpriced, Cost: prices.rounded(s.cost), ExactCost: answer.Money(s.exact.String())}
}
