package fsclient

import (
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// The meter's warnings arise inside a write, which here holds the logger's lock.
func TestTheLogItselfCanBeMetered(t *testing.T) {
	server := httptest.NewServer(&rig{t: t})
	defer server.Close()
	setOnly(t, "HICAM_URLS="+server.URL, "HICAM_MAX_PATHS=1")
	m, err := FromEnvironment()
	noError(t, err)
	_, _ = m.Reader(brokenFile{}, "/takes/the/only/path").Read(nil)

	lines, before := make(chan string, 100), log.Writer()
	log.SetOutput(m.Writer(struct {
		noClose
		io.Writer
	}{Writer: onWrite(func(p []byte) (int, error) {
		lines <- string(p)
		return len(p), nil
	})}, "/var/log/job"))
	warns := func(want string) {
		go log.Print("a line")
		for line := ""; !strings.Contains(line, want); {
			select {
			case line = <-lines:
			case <-time.After(time.Minute):
				panic("the log is stuck, and has not said: " + want) // later tests would hang on it
			}
		}
	}
	warns("too many directories")
	noError(t, m.Close())
	warns("after Close")
	log.SetOutput(before)
}
