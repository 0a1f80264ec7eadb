// Package tail prints events as JSON lines, for the command of that name.
package tail

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// Filter chooses events. The zero value takes all.
type Filter struct {
	names []string
	tags  map[string][]string
}

// NewFilter takes an event that matches any of the names, which are patterns of
// [path.Match], and has for each key in tags one of the values given for it as
// key=value. An empty value stands for an event without that tag.
func NewFilter(names, tags []string) (Filter, error) {
	f := Filter{names: names, tags: map[string][]string{}}
	for _, name := range names {
		if _, err := path.Match(name, ""); err != nil {
			return Filter{}, fmt.Errorf("name %q: %w", name, err)
		}
	}
	for _, tag := range tags {
		key, value, ok := strings.Cut(tag, "=")
		if !ok || key == "" {
			return Filter{}, fmt.Errorf("tag %q is not of the form key=value", tag)
		}
		f.tags[key] = append(f.tags[key], value)
	}
	return f, nil
}

func (f Filter) takes(e *wire.Event) bool {
	for key, values := range f.tags {
		if !slices.Contains(values, e.Tags[key]) {
			return false
		}
	}
	return len(f.names) == 0 || slices.ContainsFunc(f.names, func(pattern string) bool {
		// To path.Match a slash is special; in a metric's name it is not.
		ok, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(e.Name, "/", "\x00"))
		return ok || pattern == e.Name
	})
}

// Print writes the chosen events to out, and a line for each gap or bad record
// to warnings, until the reader or ctx ends. An input of bad records alone is an error.
func Print(ctx context.Context, r *sink.Reader, f Filter, out, warnings io.Writer) error {
	var (
		lines     []byte
		good, bad bool
	)
	for {
		batch, err := r.Read(ctx)
		if errors.Is(err, io.EOF) {
			if bad && !good {
				return errors.New("nothing in the input is an event; if it is compressed, unpack it: zcat FILE | hicam tail - (or zstdcat)")
			}
			return nil
		}
		if err != nil {
			return err
		}
		good = good || len(batch.Events)+batch.Repeats > 0
		for _, problem := range batch.Problems {
			bad = bad || errors.Is(problem, sink.ErrBadRecord)
			_, _ = fmt.Fprintf(warnings, "warning: %s\n", appendPrintable(nil, []byte(problem.Error())))
		}
		lines = lines[:0]
		for i := range batch.Events {
			if e := &batch.Events[i]; f.takes(&e.Event) {
				lines = append(appendPrintable(lines, oneLine(e.JSON)), '\n')
			}
		}
		if _, err := out.Write(lines); err != nil {
			return err
		}
	}
}

// oneLine removes line breaks and tabs, which JSON allows only between tokens.
func oneLine(text []byte) []byte {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 && bytes.IndexByte(text, '\t') < 0 {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, text) // it was parsed already
	return compact.Bytes()
}

// appendPrintable escapes the characters that JSON allows in a string but that
// a terminal would obey. The JSON's meaning stays the same.
func appendPrintable(dst, text []byte) []byte {
	for len(text) > 0 {
		plain := 0
		for plain < len(text) && ' ' <= text[plain] && text[plain] <= '~' {
			plain++
		}
		dst, text = append(dst, text[:plain]...), text[plain:]
		if len(text) == 0 {
			break
		}
		r, size := utf8.DecodeRune(text)
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			dst = fmt.Appendf(dst, `\u%04x`, r)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
		text = text[size:]
	}
	return dst
}
