// Package ask holds what every kind of question has in common: which series it
// is about, how it can fail, and how complete its answer is.
package ask

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Op is how a Matcher compares.
type Op string

// The comparisons. A regular expression is RE2, and must match the whole value.
const (
	Equal     Op = "="
	NotEqual  Op = "!="
	Regexp    Op = "=~"
	NotRegexp Op = "!~"
)

// Matcher selects series by one tag. A series that lacks the tag has "" for it.
type Matcher struct {
	Tag   string
	Op    Op
	Value string
}

// Compile returns the test that m makes of a value.
func (m Matcher) Compile() (func(value string) bool, error) {
	if m.Op == Equal || m.Op == NotEqual {
		return func(value string) bool { return (value == m.Value) == (m.Op == Equal) }, nil
	}
	// Checked alone, so that a stray parenthesis cannot undo the anchors.
	if _, err := regexp.Compile(m.Value); err != nil {
		return nil, Errorf(ErrInvalid, "tag %q: %v", m.Tag, err)
	}
	re, err := regexp.Compile("^(?s:" + m.Value + ")$")
	if err != nil {
		return nil, Errorf(ErrInvalid, "tag %q: %v", m.Tag, err)
	}
	return func(value string) bool { return re.MatchString(value) == (m.Op == Regexp) }, nil
}

// The ways in which a question fails through no fault of the server's.
var (
	ErrInvalid = errors.New("the question is malformed")
	ErrUnknown = errors.New("no such metric or tag")
	ErrLimit   = errors.New("past a limit of time, rows, steps or memory")
	ErrBusy    = errors.New("too many questions at once")
)

type failure struct {
	kind    error
	message string
}

func (f failure) Error() string { return f.message }
func (f failure) Unwrap() error { return f.kind }

// Errorf returns an error that is kind to errors.Is, and has only the message.
func Errorf(kind error, format string, args ...any) error {
	return failure{kind, fmt.Sprintf(format, args...)}
}

// Feed says how far a store has followed its events.
type Feed struct {
	// AsOf is a time before which every acknowledged batch is in the store, apart from
	// Gaps and Unknown. It is zero until there is such a time.
	AsOf time.Time
	// CatchingUp is set until the store has once read all that there was, since the process started.
	CatchingUp bool
	// Stalled is set when AsOf is kept back by more than ordinary delay.
	Stalled bool
	// Awaited has a phrase for each reducer that keeps it back, such as "reducer r1 holds batches for r2".
	Awaited []string
	// LastEvent is when an event last arrived, since the process started.
	LastEvent time.Time
	// FillingFrom is the start of the oldest window that punctual senders may
	// still add to.
	FillingFrom time.Time
	// Gaps are the windows that lack data, and Unknown those of which that cannot be
	// told. Both are in order of time.
	Gaps, Unknown []Gap
}

// Gap is a stretch of windows, with what happened to them. A zero From is open.
type Gap struct {
	From   time.Time `json:"from,omitzero"`
	To     time.Time `json:"to"`
	Detail string    `json:"detail"`
}

// Touching returns the gaps that overlap a range.
func Touching(gaps []Gap, from, to time.Time) (touching []Gap) {
	for _, g := range gaps {
		if g.To.After(from) && g.From.Before(to) {
			touching = append(touching, g)
		}
	}
	return touching
}

// Waiting says which reducers are awaited, or returns "".
func (f Feed) Waiting() string {
	const shown = 5
	if len(f.Awaited) > shown {
		return fmt.Sprintf("%s; and %d more", strings.Join(f.Awaited[:shown], "; "), len(f.Awaited)-shown)
	}
	return strings.Join(f.Awaited, "; ")
}
