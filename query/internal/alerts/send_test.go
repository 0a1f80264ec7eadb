package alerts

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestEachAlertmanagerHearsOfEveryChange(t *testing.T) {
	g := newRig(t, "")
	steady, flaky := g.newReceiver(), g.newReceiver()
	g.configure(fmt.Sprintf("%salerts: {alertmanagers: [%q, %q]}", hourQuota, steady.URL+"/", flaky.URL+alertsPath))
	g.commit(g.event(0, 2000, "user", "etl"))
	g.after(time.Second)
	g.after(time.Second) // nothing is due
	g.after(2 * minute)
	steady.want(t, "etl", "etl")
	flaky.want(t, "etl", "etl")

	flaky.answerWith(http.StatusServiceUnavailable)
	if s := g.want(2 * time.Hour); len(s.Problems) != 1 || !strings.Contains(s.Problems[0], "503") {
		t.Fatalf("the problems are %q", s.Problems)
	}
	g.after(time.Hour)
	steady.want(t, "etl!", "etl!")

	// The resolution outlives both the outage and a restart, and is then forgotten.
	g.restart()
	flaky.answerWith(http.StatusOK)
	g.after(time.Second)
	g.after(minute)
	flaky.want(t, "etl!", "")
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	var authorized atomic.Int32
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		user, password, _ := req.BasicAuth()
		if user == "secret-user" && password == "secret/word" {
			authorized.Add(1)
		}
		w.Header().Set("Location", "/secret-login")
		http.Error(w, user+password+req.URL.Path, map[bool]int{true: http.StatusFound, false: http.StatusForbidden}[strings.Contains(req.URL.Path, "moved")])
	}))
	defer echo.Close()
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer rude.Close()
	with := func(server *httptest.Server, path string) string {
		return "http://secret-user:secret%2Fword@" + server.Listener.Addr().String() + path
	}
	g := newRig(t, fmt.Sprintf("alerts: {alertmanagers: [%q, %q, %q]}", with(echo, "/secret-path"), with(echo, "/moved"), with(rude, "/secret-path")))
	s := g.after(0)
	if shown := fmt.Sprint(s) + g.log.String(); len(s.Problems) != 3 || authorized.Load() != 2 || strings.Contains(shown, "secret") {
		t.Errorf("%d requests were authorized, and this is shown:\n%s", authorized.Load(), shown)
	}
}
