package flat

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/hicam/hicam/wire"
)

// Error says which field of a batch is wrong, and how.
type Error struct {
	Field    string // such as counters[3].value; empty for the body as a whole
	Problem  string
	TooLarge bool // the batch would pass if it were split
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Problem
	}
	return e.Field + ": " + e.Problem
}

func problem(format string, args ...any) error {
	return &Error{Problem: fmt.Sprintf(format, args...)}
}

func tooManyEntries() error {
	return &Error{TooLarge: true, Problem: fmt.Sprintf(
		"the batch is past the limit of %d points, or of %d points, tags, buckets, members and strings together; split it", wire.MaxPoints, wire.MaxEntries)}
}

// in puts field in front of the place that err names. It passes nil on.
func in(field string, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		if e.Field != "" && e.Field[0] != '[' {
			field += "."
		}
		e.Field = field + e.Field
	}
	return err
}

func at(index int, err error) error { return in("["+strconv.Itoa(index)+"]", err) }

// inPoint names the last of points by its place among those of its kind.
func inPoint(points []Point, err error) error {
	kind, index := points[len(points)-1].Kind, -1
	for i := range points {
		if points[i].Kind == kind {
			index++
		}
	}
	return in(sections[kind], at(index, err))
}

// shorten cuts a sender's text to a length that suits a message.
func shorten(text []byte) string {
	n := 60
	if len(text) <= n {
		return string(text)
	}
	for n > 56 && !utf8.RuneStart(text[n]) {
		n--
	}
	return string(text[:n]) + "..."
}
