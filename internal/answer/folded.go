package answer

import "math/big"

// Folded is the part of a range's data that a filter or group on a tag cannot
// place, because the tag's value was replaced by "(other)".
type Folded struct {
	Tag string `json:"tag"`
	// Amount is a counter's sum, or a number of readings, observations or members.
	Amount *big.Int `json:"amount"`
	// Warning says so in a sentence, which is also among the answer's warnings.
	Warning string `json:"warning"`
}

// AddFolded records folded data, with its warnings.
func (c *Completeness) AddFolded(folded ...Folded) {
	for _, f := range folded {
		c.Folded = append(c.Folded, f)
		c.Warnings = append(c.Warnings, f.Warning)
	}
}
