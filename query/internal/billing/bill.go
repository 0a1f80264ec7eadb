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
	lines []answer.Line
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
	prices := newTariff(t.Config)
	accounts, err := t.collect(ctx, prices, &bill)
	if err != nil {
		return bill, err
	}
	var total sum
	for _, a := range accounts {
		a.settle(prices)
		total.add(&a.sum)
	}
	for _, a := range slices.SortedFunc(maps.Values(accounts), func(a, b *account) int {
		return cmp.Or(b.cost.Cmp(a.cost), b.exact.Cmp(a.exact), b.bytes.Cmp(&a.bytes), strings.Compare(a.key, b.key))
	}) {
		bill.Rows = append(bill.Rows, answer.Payer{Tags: a.tags, Charge: a.charge(prices), Lines: a.lines})
	}
	bill.Total = total.charge(prices)
	err = t.noteFolded(ctx, &bill.Completeness, by)
	return bill, err
}

// start leaves a stored sum that lies across a first midnight to the bill before,
// which was widened to take it, so that no byte is in two months.
func (t Traffic) start(ctx context.Context, bill *answer.Bill) error {
	bill.From = t.From
	zone := t.Config.Location()
	if year, month, day := t.From.In(zone).Date(); !t.From.Equal(ask.StartOfDay(year, month, day, zone)) {
		return nil
	}
	a, err := t.between(t.From, t.From.Add(time.Millisecond)).ask(ctx, nil, 0)
	if err == nil && a.From.Before(t.From) {
		bill.From = a.To
		bill.Warnings = append(bill.Warnings, fmt.Sprintf("The range starts within a stretch that is stored as one sum. Bytes up to %s are in the bill before.", t.stamp(a.To)))
	}
	return err
}

// collect asks one question for each stretch of constant prices. The store widens
// a range to the rows that it has, so each starts where the last really ended.
func (t Traffic) collect(ctx context.Context, prices tariff, bill *answer.Bill) (map[string]*account, error) {
	if err := t.start(ctx, bill); err != nil {
		return nil, err
	}
	accounts, by, edges := map[string]*account{}, bill.By, prices.edges(t.From, t.To)
	bill.To = bill.From
	for i, end := range edges[1:] {
		if i > 0 && !bill.To.Equal(edges[i]) {
			bill.Warnings = append(bill.Warnings, fmt.Sprintf("Prices changed at %s, within a stretch that is stored as one sum. Bytes up to %s have the price before.",
				t.stamp(edges[i]), t.stamp(bill.To)))
		}
		if !bill.To.Before(end) {
			continue
		}
		a, err := t.between(bill.To, end).askByLink(ctx, by)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			bill.From = a.From
		} else if a.From.Before(bill.To) {
			return nil, ask.Errorf(ask.ErrBusy, "the data around %s changed while the bill was made; ask again", t.stamp(bill.To))
		}
		bill.To = a.To
		rateOf := prices.at(edges[i])
		for _, row := range a.Rows {
			l := linkOf(row.Tags)
			add(accountOf(accounts, by, row.Tags).items, item{l, rateOf(l)}, row.Value)
		}
		if len(accounts) > t.Config.Query.MaxRows {
			return nil, ask.Errorf(ask.ErrLimit, "the bill has more than %d payers (query.max_rows); use where, or fewer tags in by", t.Config.Query.MaxRows)
		}
	}
	return accounts, nil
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
func (a *account) settle(prices tariff) {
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
		a.lines = append(a.lines, line)
	}
	order := []string{answer.Priced, answer.Unpriced, answer.Local}
	slices.SortFunc(a.lines, func(a, b answer.Line) int {
		return cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status),
			strings.Compare(a.SrcZone, b.SrcZone), strings.Compare(a.DstZone, b.DstZone), strings.Compare(a.Since, b.Since), b.Bytes.Cmp(a.Bytes))
	})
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
