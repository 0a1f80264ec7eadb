package reducer

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/wire"
)

// stalledConnection is a response whose read deadline ends the request's body.
type stalledConnection struct {
	*httptest.ResponseRecorder
	hangUp func()
}

func (c stalledConnection) SetReadDeadline(time.Time) error {
	c.hangUp()
	return nil
}

// stallSenders starts requests that stop after some bytes. End ends them, and counts their statuses.
func stallSenders(r *Reducer, senders, announced, sent int) (end func() map[int]int) {
	var running sync.WaitGroup
	var connections []stalledConnection
	for range senders {
		release := make(chan struct{})
		c := stalledConnection{httptest.NewRecorder(), sync.OnceFunc(func() { close(release) })}
		req := httptest.NewRequest(http.MethodPost, wire.BatchesPath, &stalled{sent, release})
		req.ContentLength = int64(announced)
		connections = append(connections, c)
		running.Go(func() { r.ServeHTTP(c, req) })
		synctest.Wait()
	}
	return func() map[int]int {
		for _, c := range connections {
			c.hangUp()
		}
		running.Wait()
		statuses := map[int]int{}
		for _, c := range connections {
			statuses[c.Code]++
		}
		return statuses
	}
}

func TestAStalledSenderCostsWhatItHasSent(t *testing.T) {
	for _, sent := range []int{0, 100, 5000, 130 << 10} {
		synctest.Test(t, func(t *testing.T) {
			r, _ := stepped(t, "")
			end := stallSenders(r, 80, largeBytes-1, sent)
			defer end()
			if held := r.intake.used.Load(); held > int64(80*max(2*sent, firstBytes)) {
				t.Errorf("80 senders of %d bytes hold %d", sent, held)
			}
		})
	}
}

func TestStalledSendersGiveWayToOthers(t *testing.T) {
	for _, c := range []struct{ senders, sent int }{{800, 300 << 10}, {8000, 33 << 10}, {20, 9 << 20}} {
		synctest.Test(t, func(t *testing.T) {
			r, _ := stepped(t, "")
			end := stallSenders(r, c.senders, wire.MaxBodyBytes, c.sent)
			if held := r.intake.used.Load(); held > intakeBytes || held < intakeBytes/2 {
				t.Errorf("%+v: %d bytes are held", c, held)
			}
			time.Sleep(stallTime)
			for _, size := range []int{0, 500 << 10, wire.MaxBodyBytes - 2} {
				post(r, "{}"+strings.Repeat(" ", size)).expect(t, 200, "")
			}
			statuses := end()
			if statuses[429]+statuses[503] != c.senders || r.intake.used.Load() != 0 {
				t.Errorf("%+v: got %v, and %d bytes were never given back", c, statuses, r.intake.used.Load())
			}
		})
	}
}

func TestASlowSenderIsLeftAloneWhileThereIsMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := stepped(t, "")
		end := stallSenders(r, 1, largeBytes, 5000)
		defer end()
		time.Sleep(time.Minute)
		post(r, aBatch).expect(t, 200, "")
		synctest.Wait()
		if r.intake.waits.Len() != 1 {
			t.Error("it was cut off")
		}
	})
}
