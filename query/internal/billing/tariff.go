package billing

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
)

// unknown is the zone of whatever the configuration does not map.
const unknown = "unknown"

// A link is a way that bytes go.
type link struct{ src, dst string }

func linkOf(tags map[string]string) link {
	return link{cmp.Or(tags["src_zone"], unknown), cmp.Or(tags["dst_zone"], unknown)}
}

func (l link) known() bool  { return l.src != unknown && l.dst != unknown }
func (l link) remote() bool { return l.known() && l.src != l.dst }

// A rate is one entry of the price list.
type rate struct {
	config.LinkPrice
	start   time.Time
	perByte decimal.Decimal
}

// local is the rate within a zone.
var local = &rate{LinkPrice: config.LinkPrice{Price: "0"}}

func (r *rate) cost(bytes *big.Int) decimal.Decimal {
	return r.perByte.Mul(decimal.NewFromBigInt(bytes, 0))
}

// A tariff is the price list, ready for look-ups.
type tariff struct {
	rates  []*rate // the first that applies wins
	digits int32   // of the currency's smallest coin
}

var unitBytes = map[string]int64{"GB": 1e9, "GiB": 1 << 30, "TB": 1e12, "TiB": 1 << 40}

// newTariff takes a configuration that config.Parse has checked.
func newTariff(c *config.Config) tariff {
	t := tariff{digits: 2}
	if unit, err := currency.ParseISO(c.Prices.Currency); err == nil {
		digits, _ := currency.Standard.Rounding(unit)
		t.digits = int32(digits)
	}
	for _, l := range c.Prices.Links {
		r := &rate{LinkPrice: *l}
		price := decimal.RequireFromString(l.Price)
		// Every unit divides 10^40, so nothing is rounded.
		r.perByte = price.DivRound(decimal.NewFromInt(unitBytes[c.Prices.Unit]), 40-price.Exponent())
		r.Price = price.StringFixed(-price.Exponent())
		if day, err := time.Parse(time.DateOnly, l.Since); err == nil {
			r.start = ask.StartOfDay(day.Year(), day.Month(), day.Day(), c.Location())
		}
		t.rates = append(t.rates, r)
	}
	slices.SortStableFunc(t.rates, func(a, b *rate) int {
		return cmp.Or(narrowerFirst(a.From, b.From), narrowerFirst(a.To, b.To), b.start.Compare(a.start))
	})
	return t
}

// narrowerFirst orders patterns as config.Patterns does: names, then the longest.
func narrowerFirst(a, b string) int {
	length := func(pattern string) int {
		if strings.Contains(pattern, "*") {
			return len(pattern)
		}
		return math.MaxInt
	}
	return cmp.Or(cmp.Compare(length(b), length(a)), strings.Compare(a, b))
}

// at returns a look-up of the rates in force at a moment, which gives nil for an
// unpriced link.
func (t tariff) at(moment time.Time) func(link) *rate {
	found := map[link]*rate{}
	return func(l link) *rate {
		if !l.known() {
			return nil
		}
		if !l.remote() {
			return local
		}
		if r, ok := found[l]; ok {
			return r
		}
		found[l] = nil
		for _, r := range t.rates {
			if !r.start.After(moment) && config.Match(r.From, []byte(l.src)) && config.Match(r.To, []byte(l.dst)) {
				found[l] = r
				break
			}
		}
		return found[l]
	}
}

// edges returns from, the moments within the range at which a price changes, and to.
func (t tariff) edges(from, to time.Time) []time.Time {
	edges := []time.Time{from, to}
	for _, r := range t.rates {
		if r.Since != "" && r.start.After(from) && r.start.Before(to) {
			edges = append(edges, r.start)
		}
	}
	slices.SortFunc(edges, time.Time.Compare)
	return slices.CompactFunc(edges, time.Time.Equal)
}

// rounded goes to the smallest coin, and takes halves away from zero.
func (t tariff) rounded(amount decimal.Decimal) answer.Money {
	return answer.Money(amount.StringFixed(t.digits))
}
