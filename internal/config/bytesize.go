package config

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

// ByteSize is a number of bytes, written with its unit: 500GB, 1.5 TiB.
type ByteSize int64

// Unlimited is the size written "unlimited".
const Unlimited = ByteSize(math.MaxInt64)

// ByteRate is bytes a second, written as 10Gbit/s or 500MB/s.
type ByteRate float64

// A comma is refused, since 1,500 is two different numbers to two people.
var (
	sizeSyntax = regexp.MustCompile(`^(\d+(?:\.\d+)?)[ \x{a0}]*([A-Za-z]*)$`)
	// So is 1.500, though 0.500 is not.
	thousandsOrFraction = regexp.MustCompile(`^[1-9]\d{0,2}\.\d00(\D|$)`)
	rateSyntax          = regexp.MustCompile(`^(\d+(?:\.\d+)?)[ \x{a0}]*((?i:[kmgt]i?)?)((?i:bits?|bytes?|b))((?i:/s|/sec|ps))$`)
)

const twoMeanings = "could mean two things; write it like 1500 or 1.5"

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *ByteSize) UnmarshalYAML(node *yaml.Node) error {
	if strings.EqualFold(node.Value, "unlimited") {
		*s = Unlimited
		return nil
	}
	if thousandsOrFraction.MatchString(node.Value) {
		return notAnAmount(node, twoMeanings)
	}
	if parts := sizeSyntax.FindStringSubmatch(node.Value); parts != nil && (parts[2] != "" || parts[1] == "0") {
		if n, ok := inUnit(parts[1], parts[2]); ok {
			*s = ByteSize(n)
			return nil
		}
	}
	return notAnAmount(node, "is not a size such as 500GB, 1.5TiB or unlimited")
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *ByteRate) UnmarshalYAML(node *yaml.Node) error {
	parts := rateSyntax.FindStringSubmatch(node.Value)
	if parts == nil {
		return notAnAmount(node, "is not a rate such as 10Gbit/s or 500MB/s")
	}
	if thousandsOrFraction.MatchString(node.Value) {
		return notAnAmount(node, twoMeanings)
	}
	number, prefix, unit, per := parts[1], parts[2], parts[3], parts[4]
	// Whoever writes in one letter case throughout does not mean anything by it.
	if unit == "b" && per != "ps" && prefix == strings.ToLower(prefix) || unit == "B" && per == "PS" {
		return notAnAmount(node, "could be bits or bytes; write it like 10Gbit/s or 500MB/s")
	}
	n, ok := inUnit(number, prefix)
	if !ok || n == 0 {
		return notAnAmount(node, "is out of range")
	}
	if *r = ByteRate(n); unit == "b" || strings.HasPrefix(strings.ToLower(unit), "bit") {
		*r /= 8
	}
	return nil
}

// inUnit multiplies without a float, which would make 4.1GB a byte short.
func inUnit(decimal, unit string) (int64, bool) {
	one, err := humanize.ParseBytes("1" + unit)
	product, _ := new(big.Rat).SetString(decimal)
	product.Mul(product, new(big.Rat).SetUint64(one))
	n := new(big.Int).Quo(product.Num(), product.Denom())
	return n.Int64(), err == nil && n.IsInt64()
}

func notAnAmount(node *yaml.Node, problem string) error {
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: %q %s", node.Line, node.Value, problem)}}
}
