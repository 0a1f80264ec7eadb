package api

import (
	"encoding/json"
	"math"
	"net/http"
	"time"
)

// progressEvery spaces the lines out, and leaves a quick answer, or a quick
// failure with its status, without any.
const progressEvery = 250 * time.Millisecond

// patience is how long a client may leave a line unread.
const patience = time.Minute

// progress writes an answer as JSON lines.
type progress struct {
	w   http.ResponseWriter
	now func() time.Time

	last     time.Time
	fraction float64
	started  bool
}

// tell is called on the request's own goroutine.
func (p *progress) tell(fraction float64) {
	if now := p.now(); now.Sub(p.last) >= progressEvery {
		p.last, p.fraction = now, max(p.fraction, math.Floor(fraction*1000)/1000)
		p.write(map[string]float64{"progress": p.fraction})
	}
}

// write ignores errors: when the client is gone, its context ends the count.
func (p *progress) write(line any) {
	if !p.started {
		p.started = true
		p.w.Header().Set("Content-Type", "application/x-ndjson")
		p.w.Header().Set("X-Accel-Buffering", "no") // or nginx keeps the lines until the end
	}
	control := http.NewResponseController(p.w)
	_ = control.SetWriteDeadline(time.Now().Add(patience)) // the server's own would end a long count
	_ = json.NewEncoder(p.w).Encode(line)
	_ = control.Flush()
}
