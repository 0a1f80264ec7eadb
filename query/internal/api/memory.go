package api

import "github.com/hicam/hicam/query/internal/budget"

// About what a row's figures take in an answer and in the buffer that it is written from.
const (
	measureBytes = 280
	costBytes    = 1200 // of a payer or a dataset
)

// reserveRows takes the memory for writing rows. That can be far more than the stores needed,
// as rows share the text of their tags until then. A table also has cells for the tags of by that a row lacks.
func reserveRows[Row any](r *request, rows []Row, by []string, figureBytes int64, tagsOf func(Row) map[string]string) error {
	const cellBytes = 32
	bytes := int64(len(rows)) * (figureBytes + cellBytes*int64(len(by)))
	for _, row := range rows {
		bytes += budget.EncodedBytes(tagsOf(row))
	}
	return budget.Reserve(r.ctx, bytes)
}
