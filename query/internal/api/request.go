package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
)

const (
	maxQueryBytes = 64 << 10
	maxListed     = 64 // tags in by, quantiles in q, and filters once those of one tag are joined
)

// A request is one question. Its methods read parameters, and keep the first
// problem in err, which must be checked before a store is asked.
type request struct {
	*Options
	ctx      context.Context
	config   *config.Config
	now      time.Time
	values   url.Values
	progress func(float64) // nil unless asked for
	// suspicions are about filters that may not mean what their author thinks.
	suspicions []string
	err        error
}

func newRequest(opts *Options, req *http.Request, known []string) (*request, error) {
	if len(req.URL.RawQuery) > maxQueryBytes {
		return nil, ask.Errorf(ask.ErrLimit, "the parameters take more than %d KiB", maxQueryBytes>>10)
	}
	// URL.Query would drop a filter that it cannot read, and so widen the answer.
	values, err := url.ParseQuery(req.URL.RawQuery)
	if err != nil {
		return nil, ask.Errorf(ask.ErrInvalid, "the parameters: %v; in a URL, write ; as %%3B and %% as %%25", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return nil, ask.Errorf(ask.ErrInvalid, "unknown parameter %.60q; %s takes %s", name, req.URL.Path, strings.Join(known, ", "))
		}
		if !utf8.ValidString(strings.Join(values[name], " ")) {
			return nil, ask.Errorf(ask.ErrInvalid, "%s: the value is not UTF-8", name)
		}
	}
	r := &request{Options: opts, ctx: req.Context(), config: opts.Config(), values: values}
	r.now = r.local(opts.Now()).Truncate(time.Millisecond)
	return r, nil
}

func (r *request) local(t time.Time) time.Time { return t.In(r.config.Location()) }

func (r *request) fail(format string, args ...any) {
	r.err = cmp.Or(r.err, ask.Errorf(ask.ErrInvalid, format, args...))
}

// all returns a parameter's values. An empty one, as a form sends it, is none.
func (r *request) all(name string) []string {
	return slices.DeleteFunc(slices.Clone(r.values[name]), func(value string) bool { return value == "" })
}

func (r *request) text(name string) string {
	values := slices.Compact(r.all(name))
	if len(values) > 1 {
		r.fail("%s is given twice, as %.60q and as %.60q; keep one", name, values[0], values[1])
	}
	return cmp.Or(values...)
}

func (r *request) required(name string) string {
	value := r.text(name)
	if value == "" {
		r.fail("the parameter %s is missing", name)
	}
	return value
}

func (r *request) choice(name, otherwise string, choices ...string) string {
	value := r.text(name)
	if value != "" && !slices.Contains(choices, strings.ToLower(value)) {
		r.fail("%s: expected one of %s, not %.60q", name, strings.Join(choices, ", "), value)
		return otherwise
	}
	return cmp.Or(strings.ToLower(value), otherwise)
}

func (r *request) flag(name string) bool {
	set, err := strconv.ParseBool(cmp.Or(r.text(name), "false"))
	if err != nil {
		r.fail("%s: expected true or false, not %.60q", name, r.text(name))
	}
	return set
}

// list reads comma-separated items, and leaves out repeats.
func (r *request) list(name string, otherwise ...string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(r.all(name), ","), ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			if items = append(items, item); len(items) > maxListed {
				r.fail("%s: more than %d items", name, maxListed)
				break
			}
		}
	}
	if items == nil {
		return otherwise
	}
	return items
}

func (r *request) top() int {
	text := r.text("top")
	n, err := strconv.ParseInt(text, 10, 32)
	if errors.Is(err, strconv.ErrRange) {
		err = nil // n is the nearest that fits, and more than any answer has
	}
	if text != "" && (err != nil || n < 1) {
		r.fail("top: %.60q is not a whole number above 0", text)
	}
	return int(n)
}

func (r *request) step() time.Duration {
	text := r.text("step")
	step, err := model.ParseDuration(text)
	if text != "" && (err != nil || step == 0) {
		r.fail("step: %.60q is not a length of time such as 1m, 6h or 1d", text)
	}
	return time.Duration(step)
}
