package billing

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/store"
)

// Dataset is how a dataset or a partition is used, and what that costs.
type Dataset struct {
	Tags            map[string]string `json:"tags"`
	Zone            string            `json:"zone"`
	ReadBytes       *big.Int          `json:"read_bytes"`
	WrittenBytes    *big.Int          `json:"written_bytes"`
	RemoteReadBytes *big.Int          `json:"remote_read_bytes"`
	RemoteShare     float64           `json:"remote_share"`
	LastRead        *time.Time        `json:"last_read"`
	LastWrite       *time.Time        `json:"last_write"`
	Readers         []Reader          `json:"readers"`
	Cost            answer.Money      `json:"cost"`
	UnpricedBytes   *big.Int          `json:"unpriced_bytes"`
	Move            *Saving           `json:"move"`
	Copy            *Saving           `json:"copy"`

	name          string
	reads, writes map[link]*big.Int
	bestSaving    decimal.Decimal
}

// Reader is a zone that reads a dataset.
type Reader struct {
	Zone  string   `json:"zone"`
	Bytes *big.Int `json:"bytes"`
}

func newDataset(tag, name string) *Dataset {
	return &Dataset{
		Tags: map[string]string{tag: name}, name: name, reads: map[link]*big.Int{}, writes: map[link]*big.Int{},
		ReadBytes: new(big.Int), WrittenBytes: new(big.Int), RemoteReadBytes: new(big.Int), UnpricedBytes: new(big.Int),
	}
}

// take adds a row of reads or writes over one link.
func (d *Dataset) take(row store.Row, zone *time.Location) {
	l, flows, total, last := linkOf(row.Tags), d.writes, d.WrittenBytes, &d.LastWrite
	if row.Tags["op"] == "read" {
		flows, total, last = d.reads, d.ReadBytes, &d.LastRead
		if l.remote() {
			d.RemoteReadBytes.Add(d.RemoteReadBytes, row.Value)
		}
	}
	add(flows, l, row.Value)
	total.Add(total, row.Value)
	if *last == nil || row.Last.After(**last) {
		*last = new(row.Last.In(zone))
	}
}

// appraise fills in what follows from the rows.
func (d *Dataset) appraise(prices tariff, rateOf func(link) *rate) {
	homes, readers := map[string]*big.Int{}, map[string]*big.Int{}
	var cost decimal.Decimal
	charge := func(l link, home string, bytes *big.Int) {
		if home != unknown {
			add(homes, home, bytes)
		}
		if r := rateOf(l); r != nil {
			cost = cost.Add(r.cost(bytes))
		} else {
			d.UnpricedBytes.Add(d.UnpricedBytes, bytes)
		}
	}
	for l, bytes := range d.reads {
		charge(l, l.src, bytes)
		add(readers, l.dst, bytes)
	}
	for l, bytes := range d.writes {
		charge(l, l.dst, bytes)
	}
	d.Cost, d.Zone, d.Readers = prices.rounded(cost), unknown, []Reader{}
	if len(homes) > 0 {
		d.Zone = largestFirst(homes)[0]
	}
	for _, zone := range largestFirst(readers) {
		d.Readers = append(d.Readers, Reader{zone, readers[zone]})
	}
	if d.ReadBytes.Sign() > 0 {
		d.RemoteShare, _ = new(big.Rat).SetFrac(d.RemoteReadBytes, d.ReadBytes).Float64()
	}
	if !ask.IsFolded(d.name) {
		d.Move, d.Copy = d.best(prices, rateOf, d.savedByMove), d.best(prices, rateOf, d.savedByCopy)
	}
}

func (d *Dataset) mostlyRemote() bool {
	return d.RemoteReadBytes.Sign() > 0 && new(big.Int).Lsh(d.RemoteReadBytes, 1).Cmp(d.ReadBytes) > 0
}

func largestFirst(sums map[string]*big.Int) []string {
	return slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Or(sums[b].Cmp(sums[a]), strings.Compare(a, b)) })
}
