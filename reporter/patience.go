package reporter

import "time"

const (
	// A relay answers in little more than two seconds even if the home is frozen.
	// Three such attempts fit in ten seconds, since a load balancer may well pick
	// a frozen reducer twice.
	quickAttemptTime = 3 * time.Second
	quickAttempts    = 3
	slowLinkRate     = 256 << 10 // bytes a second
	maxAttemptTime   = time.Minute

	slownessMemory = 5 * time.Minute
)

// patience says how long an attempt may take. A frozen reducer and a slow link look
// alike until an answer comes, so it remembers a slow answer: otherwise every batch
// would spend the link on quick attempts that cannot succeed.
type patience struct {
	took time.Duration // by the slowest delivery of a spell of slow ones
	at   time.Time     // the latest of them
}

func (p *patience) delivered(began, now time.Time) {
	if took := now.Sub(began); took > quickAttemptTime {
		p.took, p.at = max(took, p.needed(now)), now
	}
}

func (p *patience) needed(now time.Time) time.Duration {
	if now.Sub(p.at) >= slownessMemory {
		return 0
	}
	return p.took
}

// limit doubles with each timeout once the quick attempts are spent. Other failures say nothing of speed.
func (p *patience) limit(f *flight, now time.Time) time.Duration {
	quick := quickAttemptTime + time.Duration(len(f.body)/slowLinkRate)*time.Second
	doublings := min(max(f.timeouts+1-quickAttempts, 0), 5)
	return min(max(quick, 2*p.needed(now))<<doublings, maxAttemptTime)
}
