package server

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/wire"
)

func (s *server) listReducers(w http.ResponseWriter, req *http.Request) {
	if s.reducer != nil {
		w.Header().Set(wire.HomeHeader, s.reducer.ID())
	}
	switch format := req.URL.Query().Get("format"); strings.ToLower(format) {
	case "", "json":
		respond.JSON(w, http.StatusOK, map[string]any{"reducers": s.cluster.reducers()})
	case "csv":
		table := answer.Table{Columns: []string{"id", "address"}}
		for _, r := range s.cluster.reducers() {
			table.Add(nil, r.ID, r.Address)
		}
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		_ = table.WriteCSV(w, nil) // the client is gone
	default:
		respond.Error(w, http.StatusBadRequest, fmt.Sprintf("format: expected one of json, csv, not %.60q", format))
	}
}
