// Package console shows a server's answers in a terminal: hicam top and hicam report.
package console

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/hicam/hicam/internal/answer"
)

// visible spells out whatever a terminal would obey or hide, such as an escape,
// a line break or a change of the writing direction.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text { // a byte that is not UTF-8 comes as U+FFFD
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// visibleError is for a server's errors, which may quote its users.
func visibleError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(visible(err.Error()))
}

// shorten takes out the middle, as both ends of a path or an app id matter.
func shorten(text string, width int) string {
	excess := uniseg.StringWidth(text) - width
	if excess <= 0 {
		return text
	}
	var out strings.Builder
	head, at := (width-1)/3, 0
	for g := uniseg.NewGraphemes(text); g.Next(); at += g.Width() {
		if at+g.Width() <= head || at > head+excess {
			out.WriteString(g.Str())
		} else if at <= head {
			out.WriteString("…")
		}
	}
	return out.String()
}

// align lays rows out in columns: those in texts to the left, and the others to
// the right. If width is not 0, the widest texts are shortened to fit it.
func align(rows [][]string, width int, texts func(column int) bool) []string {
	const gutter, narrowest = 2, 10
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = visible(row[i])
			widths[i] = max(widths[i], uniseg.StringWidth(row[i]))
		}
	}
	excess := -gutter - width
	for _, w := range widths {
		excess += w + gutter
	}
	for ; width > 0 && excess > 0; excess-- {
		widest := -1
		for i, w := range widths {
			if texts(i) && w > narrowest && (widest < 0 || w > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			cell = shorten(cell, widths[i])
			if padding := strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(cell))); texts(i) {
				row[i] = cell + padding
			} else {
				row[i] = padding + cell
			}
		}
		lines[n] = strings.TrimRight(strings.Join(row, strings.Repeat(" ", gutter)), " ")
	}
	return lines
}

// scaled writes bytes to three or four digits.
func scaled(bytes float64) string {
	unit := 0
	for ; math.Abs(bytes) >= 1023.5 && unit < 8; unit++ {
		bytes /= 1024
	}
	if unit == 0 {
		return strconv.FormatFloat(math.Round(bytes*10)/10, 'f', -1, 64) + " B"
	}
	digits := max(0, 2-int(math.Log10(max(1, math.Abs(bytes)))))
	return fmt.Sprintf("%.*f %ciB", digits, bytes, " KMGTPEZY"[unit])
}

func size(bytes *big.Int) string {
	if bytes.Sign() == 0 {
		return "-"
	}
	approximate, _ := bytes.Float64()
	return scaled(approximate)
}

// doubts are the sentences that must go with an answer.
func doubts(c answer.Completeness) (sentences []string) {
	for _, warning := range c.Warnings {
		sentences = append(sentences, visible(warning))
	}
	if days := c.MissingDays(); days != "" {
		sentences = append(sentences, visible("No data on "+days+"."))
	}
	return sentences
}
