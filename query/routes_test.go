package query

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

type deadlineRecorder struct {
	http.ResponseWriter
	deadline time.Time
}

func (w *deadlineRecorder) SetWriteDeadline(t time.Time) error {
	w.deadline = t
	return nil
}

func TestAnAnswerMayTakeAllOfQueryTimeout(t *testing.T) {
	c, err := ParseConfig("test", []byte("query: {timeout: 10m}"))
	if err != nil {
		t.Fatal(err)
	}
	s, w := &Service{}, &deadlineRecorder{ResponseWriter: httptest.NewRecorder()}
	s.SetConfig(c)
	asked := time.Now()
	s.inTime(http.NotFoundHandler()).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if !w.deadline.After(asked.Add(10 * time.Minute)) {
		t.Errorf("the write deadline is %v", w.deadline)
	}
}
