// Package budget keeps the memory of all questions together within one limit.
//
// Each request has an account, which travels in its context. Code that is about to build
// something whose size depends on the data, such as the rows of an answer, calls Reserve
// first. What a request has not released goes back when its answer has been written.
//
// Nothing waits for memory that is being put to use: a question that finds too little is
// refused at once. Two rules keep one client from having everyone else refused. An eighth
// of the budget is only for small questions, and a reader that has stopped reading is
// disconnected as soon as its memory is needed.
package budget

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
)

const (
	// A question is small while it holds no more than this.
	smallBytes = 4 << 20
	// A reader has stalled once it has left one write unread for this long.
	stallTime = 2 * time.Second
)

// Budget is the memory for questions. It is safe for concurrent use.
type Budget struct {
	size int64
	now  func() time.Time

	mu       sync.Mutex
	used     int64
	accounts map[*account]bool
}

// An account is one request's part of a Budget, whose mutex guards it.
type account struct {
	budget *Budget
	held   int64
	// writingSince is when the write in progress began, or zero.
	writingSince time.Time
	// interrupt makes that write fail, and ends the request.
	interrupt    func()
	disconnected bool
	closed       chan struct{}
}

// A scope is the part of an account that was reserved under one context.
type scope struct {
	account *account
	held    int64
}

type scopeKey struct{}

// Scope returns a context for work whose memory is needed only until release is called.
func Scope(ctx context.Context) (_ context.Context, release func()) {
	outer, ok := ctx.Value(scopeKey{}).(*scope)
	if !ok {
		return ctx, func() {}
	}
	ctx = context.WithValue(ctx, scopeKey{}, &scope{account: outer.account})
	return ctx, func() { Release(ctx, math.MaxInt64) }
}

// New returns a budget of that many bytes.
func New(size int64, now func() time.Time) *Budget {
	return &Budget{size: size, now: now, accounts: map[*account]bool{}}
}

func (b *Budget) open(interrupt func()) *account {
	a := &account{budget: b, interrupt: interrupt, closed: make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accounts[a] = true
	return a
}

func (a *account) close() {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= a.held
	delete(b.accounts, a)
	close(a.closed)
}

// Reserve takes memory for the request of ctx. It fails with ask.ErrLimit if the request could never
// have so much, and with ask.ErrBusy if others have it now. Outside a request it does nothing.
func Reserve(ctx context.Context, bytes int64) error {
	s, ok := ctx.Value(scopeKey{}).(*scope)
	if !ok || bytes == 0 {
		return nil
	}
	for {
		leaving, err := s.tryReserve(bytes)
		if leaving == nil {
			return err
		}
		select {
		case <-leaving.closed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Release gives back memory that was reserved under the scope of ctx.
func Release(ctx context.Context, bytes int64) {
	s, ok := ctx.Value(scopeKey{}).(*scope)
	if !ok {
		return
	}
	a := s.account
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	bytes = min(bytes, s.held)
	s.held -= bytes
	a.held -= bytes
	a.budget.used -= bytes
}

// tryReserve may instead disconnect a stalled reader. The caller then waits for its account to close, and tries again.
func (s *scope) tryReserve(bytes int64) (leaving *account, err error) {
	a, b := s.account, s.account.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := b.size
	if a.held+bytes > smallBytes {
		limit -= b.size / 8
	}
	if a.held+bytes > limit {
		return nil, ask.Errorf(ask.ErrLimit, "the question needs more than the %d MiB of memory that one may have; "+
			"ask for the top few, fewer tags or a longer step, or raise --query-memory", limit>>20)
	}
	short := b.used + bytes - limit
	if short <= 0 {
		s.held += bytes
		a.held += bytes
		b.used += bytes
		return nil, nil
	}
	stalled, held := b.stalled()
	if held < short {
		return nil, ask.Errorf(ask.ErrBusy, "other questions hold the memory that this one needs; try again shortly, or raise --query-memory")
	}
	leaving = slices.MaxFunc(stalled, func(x, y *account) int { return cmp.Compare(x.held, y.held) })
	if !leaving.disconnected {
		leaving.disconnected = true
		leaving.interrupt()
	}
	return leaving, nil
}

// stalled returns the accounts whose readers have stalled, and the memory that they hold.
func (b *Budget) stalled() (accounts []*account, held int64) {
	now := b.now()
	for a := range b.accounts {
		if a.disconnected || !a.writingSince.IsZero() && now.Sub(a.writingSince) >= stallTime {
			accounts = append(accounts, a)
			held += a.held
		}
	}
	return accounts, held
}
