package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Billing says what moving bytes costs. docs/configuration/prices.md describes each setting.
type Billing struct {
	Prices Prices `yaml:"prices"`
}

// Prices is the price list. Parse fills in the defaults.
type Prices struct {
	Currency string       `yaml:"currency"` // an ISO 4217 code
	Unit     string       `yaml:"unit"`     // GB, GiB, TB or TiB
	Links    []*LinkPrice `yaml:"links"`
}

// LinkPrice is what a unit of bytes costs from one zone to another.
type LinkPrice struct {
	From string `yaml:"from"` // a zone, or a pattern
	To   string `yaml:"to"`
	// Price is a decimal as it was typed, so that it never passes through a float.
	Price string `yaml:"price"`
	// Since is the price's first day, as 2026-12-25. Empty means from the start.
	Since string `yaml:"since"`
}

var (
	currencySyntax = regexp.MustCompile(`^[A-Za-z]{3}$`)
	priceSyntax    = regexp.MustCompile(`^(\d{1,18}|\d{0,18}\.\d{1,18})$`)
)

func (k *checker) billing(b *Billing) {
	p, prices := place{"prices"}, &b.Prices
	if prices.Currency = cmp.Or(prices.Currency, "USD"); !currencySyntax.MatchString(prices.Currency) {
		k.report(p.then("currency"), "%q is not a code of three letters such as USD or EUR", prices.Currency)
	}
	prices.Currency = strings.ToUpper(prices.Currency)
	if prices.Unit = cmp.Or(prices.Unit, "GB"); !slices.Contains([]string{"GB", "GiB", "TB", "TiB"}, prices.Unit) {
		k.report(p.then("unit"), "expected GB (10^9 bytes), GiB (2^30), TB or TiB, not %q", prices.Unit)
	}
	first := map[[3]string]int{}
	for i := range prices.Links {
		l, at := cmp.Or(prices.Links[i], &LinkPrice{}), p.then("links").then(i)
		k.linkPrice(at, l)
		key := [3]string{l.From, l.To, l.Since}
		if j, taken := first[key]; taken {
			k.report(at, "links[%d] already prices %s to %s from the same day on; give the later price its since", j, l.From, l.To)
		} else {
			first[key] = i
		}
	}
}

func (k *checker) linkPrice(p place, l *LinkPrice) {
	for _, end := range [][2]string{{"from", l.From}, {"to", l.To}} {
		at, zone := p.then(end[0]), end[1]
		if k.name(at, zone); zone == "unknown" {
			k.report(at, "bytes of an unknown zone are always unpriced; map their hosts or paths under zones")
		} else if strings.ContainsAny(zone, ",;|") {
			k.report(at, "%q looks like several zones; give each pair a link, or use a pattern with *", zone)
		}
	}
	if l.From == l.To && l.From != "" && !strings.Contains(l.From, "*") {
		k.report(p.then("to"), "bytes within one zone are free; a link joins two different zones")
	}
	if l.Price == "" {
		k.report(p.then("price"), "the price is missing; write one such as 0.02, or 0 for a free link")
	} else if !priceSyntax.MatchString(l.Price) {
		k.report(p.then("price"), "%q is not a price such as 0.02: digits and a point, with no sign, comma, currency or unit", l.Price)
	}
	// A date that was left blank would reprice the whole past.
	if node, _ := k.find(p.then("since")); node != nil || l.Since != "" {
		if _, err := time.Parse(time.DateOnly, l.Since); err != nil {
			k.report(p.then("since"), "%q is not a date such as 2026-12-25", l.Since)
		}
	}
}
