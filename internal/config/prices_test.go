package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestPricesKeepTheirDigits(t *testing.T) {
	const clean = `prices:
  currency: eur
  links:
    - {from: a, to: "*", price: 0.100000000000000001, since: 2026-12-01}
    - {from: 01, to: a, price: "010"}
`
	want := Prices{"EUR", "GB", []*LinkPrice{{"a", "*", "0.100000000000000001", "2026-12-01"}, {"01", "a", "010", ""}}}
	for _, text := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", " \r\n")} {
		if c, err := Parse("c.yaml", []byte(text)); err != nil || !reflect.DeepEqual(c.Prices, want) {
			t.Errorf("%q: got %+v, %v", text, c, err)
		}
	}
}

func TestProblemsWithPricesNameTheirLine(t *testing.T) {
	const link = "links:\n  - from: a\n    to: b\n    "
	for text, want := range map[string]string{
		"currency: $":         "line 2: prices.currency: ",
		"unit: Gb":            "line 2: prices.unit: expected GB",
		"links:\n  -":         "line 3: prices.links[0].from: expected a name",
		link:                  "line 3: prices.links[0].price: the price is missing",
		link + "price: 0,02":  `line 5: prices.links[0].price: "0,02" is not a price`,
		link + "price: $0.02": "line 5: prices.links[0].price: ",
		link + "price: -1":    "line 5: prices.links[0].price: ",
		link + "price: 1e999": "line 5: prices.links[0].price: ",

		link + "price: 1\n    since: 01/02/2026":           `line 6: prices.links[0].since: "01/02/2026" is not a date`,
		link + "price: 1\n    since: 2026-02-30":           "line 6: prices.links[0].since: ",
		link + "price: 1\n    since:":                      "line 6: prices.links[0].since: ",
		link + "price: 1\n  - {from: a, to: b, price: 2}":  "line 6: prices.links[1]: links[0] already prices a to b",
		"links: [{from: a, to: b, price: 0,02}]":           `line 2: unknown setting "02"`,
		"links: [{from: a, to: a, price: 1}]":              "line 2: prices.links[0].to: bytes within one zone are free",
		"links: [{from: unknown, to: a, price: 1}]":        "line 2: prices.links[0].from: bytes of an unknown zone",
		`links: [{from: "dca1, phx2", to: gcp, price: 1}]`: "looks like several zones",
	} {
		if _, err := Parse("c.yaml", []byte("prices:\n  "+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}
