package prom

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/hicam/hicam/wire"
)

type description struct {
	Type string `json:"type"`
	Help string `json:"help"`
	Unit string `json:"unit"`
}

func (e *evaluation) metadata(req *http.Request) (any, error) {
	limit, err := limitParam(req)
	if err != nil && req.Form.Get("limit") != "-1" { // this route's way to say "all"
		return nil, err
	}
	only, all := req.Form.Get("metric"), map[string][]description{}
	for _, f := range e.catalog() {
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
			all[name] = append(all[name], d)
		}
	}
	return all, nil
}
