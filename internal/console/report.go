package console

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/big"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/remote"
)

// Report prints the answer of /v1/report to out, and what it may lack to notes.
func Report(ctx context.Context, server remote.Server, question url.Values, asCSV bool, out, notes io.Writer) (err error) {
	var bill answer.Bill
	if err := server.Get(ctx, "/v1/report", question, &bill); err != nil {
		return visibleError(err)
	}
	if bill.Total.Bytes == nil || bill.Total.UnpricedBytes == nil {
		return fmt.Errorf("the answer from --server is not a bill")
	}
	if asCSV {
		err = bill.Table().WriteCSV(out, visible)
	} else {
		_, err = io.WriteString(out, strings.Join(billLines(bill), "\n")+"\n")
	}
	sentences := doubts(bill.Completeness)
	if bill.Total.UnpricedBytes.Sign() != 0 {
		sentences = append(sentences, commas(bill.Total.UnpricedBytes)+" bytes have no price or no known zone, and are not in the cost.")
	}
	if bill.FillingFrom != nil {
		sentences = append(sentences, "The bill may still grow: bytes from "+bill.FillingFrom.Format(time.RFC3339)+" on are not all in.")
	}
	for _, sentence := range sentences {
		_, _ = fmt.Fprintln(notes, sentence) // there is nowhere else to tell
	}
	return err
}

func billLines(bill answer.Bill) []string {
	var rows [][]string
	add := func(payer []string, cells ...string) {
		rows = append(rows, slices.Concat(payer, make([]string, len(bill.By)-len(payer)), cells))
	}
	add(upper(bill.By), "FROM", "TO", "SINCE", "BYTES", bill.Currency+"/"+bill.Unit, bill.Currency)
	for _, payer := range bill.Rows {
		name := valuesOf(payer.Tags, bill.By)
		for _, l := range payer.Lines {
			price, cost := l.Status, "-"
			if l.Status == answer.Priced {
				price = string(*l.Price)
			}
			if l.Cost != nil {
				cost = string(*l.Cost)
			}
			add(name, l.SrcZone, l.DstZone, l.Since, commas(l.Bytes), price, cost)
		}
		if len(payer.Lines) > 1 {
			add(name, "subtotal", "", "", commas(payer.Bytes), "", string(payer.Cost))
		}
		add(nil, "", "", "", "", "", "")
	}
	add(nil, "total", "", "", commas(bill.Total.Bytes), "", string(bill.Total.Cost))
	add(nil, "of it unpriced", "", "", commas(bill.Total.UnpricedBytes), "", "-")
	title := fmt.Sprintf("fs.bytes from %s up to %s", bill.From.Format(time.RFC3339), bill.To.Format(time.RFC3339))
	return slices.Concat([]string{title, ""}, align(rows, 0, func(column int) bool { return column < len(bill.By)+3 }),
		[]string{"", visible(fmt.Sprintf("Each line is rounded. Unrounded, the total is %s %s.", bill.Total.ExactCost, bill.Currency))})
}

func commas(n *big.Int) string { return humanize.BigComma(new(big.Int).Set(n)) }

func upper(tags []string) (titles []string) {
	for _, tag := range tags {
		titles = append(titles, strings.ToUpper(tag))
	}
	return titles
}

func valuesOf(tags map[string]string, by []string) (values []string) {
	for _, tag := range by {
		values = append(values, cmp.Or(tags[tag], "(none)"))
	}
	return values
}
