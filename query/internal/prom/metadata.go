package prom

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/wire"
)

type description struct {
	Type string `json:"type"`
	Help string `json:"help"`
	Unit string `json:"unit"`
}

// described returns the families that may have a name, or all if it is empty.
func (e *evaluation) described(name string) ([]*family, error) {
	if name != "" {
		return e.similar(name)
	}
	e.listing = true
	families, truncated, err := e.named(nil)
	if truncated && err == nil {
		err = e.tooManyMetrics()
	}
	return families, err
}

func (e *evaluation) metadata(req *http.Request) (any, error) {
	limit, err := limitParam(req)
	if err != nil && req.Form.Get("limit") != "-1" { // this route's way to say "all"
		return nil, err
	}
	only, all := req.Form.Get("metric"), map[string][]description{}
	families, err := e.described(only)
	if err != nil {
		return nil, err
	}
	for _, f := range families {
		name, d := f.name, description{Type: string(f.kind)}
		switch f.kind {
		case wire.KindCounter:
			d.Help = fmt.Sprintf("%s, by window. increase and rate are exact.", f.sentAs)
		case wire.KindGauge:
			d.Help = fmt.Sprintf("%s: the mean of a window's readings.", f.sentAs)
		case wire.KindHistogram:
			name, d.Help = strings.TrimSuffix(name, f.suffix), fmt.Sprintf("%s, as _bucket and _count.", f.sentAs)
		default:
			d.Type, d.Help = "gauge", fmt.Sprintf("Distinct members of %s (%s ids) in the %s. sum unites series.", f.sentAs, f.ids, f.period)
		}
		if f.suffix != countSuffix && (only == "" || only == name) && (limit == 0 || len(all) < limit || all[name] != nil) {
			e.reserve(256 + budget.EncodedTextBytes(name) + 2*budget.EncodedTextBytes(d.Help))
			all[name] = append(all[name], d)
		}
	}
	return all, nil
}
