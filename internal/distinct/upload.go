package distinct

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/remote"
)

type importReply struct {
	IDs     string `json:"ids"`
	Counted bool   `json:"counted"`
}

func (b Backfill) query(day string, ids bitmapagg.IDType) url.Values {
	query := url.Values{"name": {b.Name}, "day": {day}, "tag": b.Tags, "replace": {strconv.FormatBool(b.Replace)}}
	if ids != 0 {
		query.Set("ids", ids.String())
	}
	return query
}

func (b Backfill) post(ctx context.Context, query url.Values, body io.Reader) (reply importReply, err error) {
	answer, err := b.Server.Do(ctx, http.MethodPost, "/v1/distinct/import", query, body)
	if refusal, ok := errors.AsType[*remote.Refusal](err); ok && refusal.Status == http.StatusNotFound {
		return reply, fmt.Errorf("%w; --server must have the role query or all", err)
	} else if err != nil {
		return reply, err
	}
	defer func() { _ = answer.Close() }() // only read
	if err := json.NewDecoder(answer).Decode(&reply); err != nil {
		return reply, fmt.Errorf("the answer from --server: %w", err)
	}
	return reply, nil
}

// check asks whether the server would take the day. It returns ids or, if that is 0, the type
// that the set has, if any.
func (b Backfill) check(ctx context.Context, day string, ids bitmapagg.IDType) (bitmapagg.IDType, error) {
	query := b.query(day, ids)
	query.Set("check", "true")
	reply, err := b.post(ctx, query, nil)
	if err != nil || reply.IDs == "" {
		return ids, err
	}
	return bitmapagg.ParseIDType(reply.IDs)
}

// send streams src as one partial. If it is cut short, the server takes none of it.
func (b Backfill) send(ctx context.Context, day string, src bitmapagg.Source, progress func(float64)) (counted bool, err error) {
	r, w := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() {
		out := bufio.NewWriterSize(w, 256<<10)
		_, err := bitmapagg.Write(ctx, out, src, bitmapagg.Options{Progress: progress})
		if err == nil {
			err = out.Flush()
		}
		w.CloseWithError(err)
	})
	reply, err := b.post(ctx, b.query(day, src.Type()), r)
	_ = r.Close() // which never fails
	writing.Wait()
	if _, refused := errors.AsType[*remote.Refusal](err); err != nil && !refused {
		err = fmt.Errorf("%w; the day has all of these ids or is unchanged", err)
	}
	return reply.Counted, err
}
