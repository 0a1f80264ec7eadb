package reducer

import (
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestABurstQueuesAndOverloadIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, out := stepped(t, "")
		r.decoders = newDecoderQueue(1)
		const body = `{"counters": [{"name": "n", "value": 1}]}`
		var senders sync.WaitGroup
		// queue keeps the decoder busy, until leave, while n batches line up for it.
		queue := func(n int) {
			must(0, r.decoders.enter(t.Context()))
			for range n {
				senders.Go(func() {
					if a := post(r, body); a.status != http.StatusOK {
						t.Errorf("got %d %q", a.status, a.Error)
					}
				})
			}
			synctest.Wait()
		}
		leave := func() { r.decoders.leave(); senders.Wait() }

		queue(3 * shortQueue)
		time.Sleep(longWait - 1)
		leave()
		queue(3 * shortQueue) // that wait was not long, so there is room again
		time.Sleep(longWait)
		leave()

		// Now the queue is short, for as long as there are refusals.
		for range 3 {
			time.Sleep(calmTime - 1)
			queue(shortQueue)
			post(r, body).expect(t, http.StatusTooManyRequests, "faster than the reducer can take them")
			leave()
		}
		time.Sleep(calmTime)
		queue(3 * shortQueue)
		leave()

		if must(0, flush(r)); out.text() != "n  384\n" {
			t.Errorf("of %d batches that were taken, the events are %q", 12*shortQueue, out.text())
		}
	})
}
