package answer

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTextIsChangedOnlyWhereItCouldBeAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"a-b=c@d+e": "a-b=c@d+e", "/t/day=1": "/t/day=1", "": "",
		"=1": "'=1", "-1": "'-1", " +1": " '+1", "\tx": "'\tx", "\uFEFF＝1": "\uFEFF'＝1", "a;@b": "a;'@b", "a\n\"=b": "a\n\"'=b",
	} {
		if got := inert(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestNoSeparatorUncoversAFormula(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		text := make([]byte, rng.IntN(7))
		for i := range text {
			text[i] = "=+-@;\t\r\n\" a"[rng.IntN(11)]
		}
		table, out := &Table{Columns: []string{"c"}}, &strings.Builder{}
		table.Add(nil, string(text))
		if err := table.WriteCSV(out, nil); err != nil {
			t.Fatal(err)
		}
		for _, piece := range strings.FieldsFunc(out.String(), func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) }) {
			if strings.IndexAny(strings.TrimLeft(piece, `" `), "=+-@") == 0 {
				t.Fatalf("%q became %q", text, out)
			}
		}
	}
}

func TestMissingDaysComeInRuns(t *testing.T) {
	c := Completeness{DaysWithoutData: []string{"2026-11-30", "2026-12-01", "2026-12-02", "2026-12-04"}}
	if got := c.MissingDays(); got != "2026-11-30/2026-12-02, 2026-12-04" {
		t.Error(got)
	}
}
