package answer

import "math/big"

// Bill says who pays what. Lines add up to their payer, and payers to the total.
type Bill struct {
	Completeness
	By       []string `json:"by"`
	Currency string   `json:"currency"`
	Unit     string   `json:"unit"`
	Total    Charge   `json:"total"`
	Rows     []Payer  `json:"rows"`
}

// Charge is the sum of some lines.
type Charge struct {
	Bytes         *big.Int `json:"bytes"`
	UnpricedBytes *big.Int `json:"unpriced_bytes"`
	Cost          Money    `json:"cost"`
	ExactCost     Money    `json:"exact_cost"`
}

// Payer is one group of tags, and its part of a bill.
type Payer struct {
	Tags map[string]string `json:"tags"`
	Charge
	Lines []Line `json:"lines"`
}

// The statuses of a Line.
const (
	Priced   = "priced"
	Local    = "local"
	Unpriced = "unpriced"
)

// Line is a payer's bytes between two zones at one price. Its amounts of money
// are nil if it is unpriced.
type Line struct {
	SrcZone   string   `json:"src_zone"`
	DstZone   string   `json:"dst_zone"`
	Status    string   `json:"status"`
	Since     string   `json:"since,omitempty"`
	Bytes     *big.Int `json:"bytes"`
	Price     *Money   `json:"price"`
	Cost      *Money   `json:"cost"`
	ExactCost *Money   `json:"exact_cost"`
}

// Table has the lines and no totals, so that a column can be added up.
func (b Bill) Table() *Table {
	t := &Table{Tags: b.By, Columns: []string{"src_zone", "dst_zone", "status", "since", "bytes", "price", "unit", "cost", "exact_cost", "currency"}}
	for _, payer := range b.Rows {
		for _, l := range payer.Lines {
			t.Add(payer.Tags, l.SrcZone, l.DstZone, l.Status, l.Since, l.Bytes, l.Price, b.Unit, l.Cost, l.ExactCost, b.Currency)
		}
	}
	return t
}
