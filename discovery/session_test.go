package discovery

import (
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// impostor is a server that sends greeting and then nothing. It announces each connection.
func impostor(t *testing.T, greeting string) (addr string, accepted <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	announce := make(chan struct{}, 100)
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			signal(announce)
			wg.Go(func() {
				_, _ = io.WriteString(conn, greeting)
				_, _ = io.Copy(io.Discard, conn)
				_ = conn.Close()
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		wg.Wait() // hangs if the client leaves a socket open
	})
	return listener.Addr().String(), announce
}

// With these options the library would wait hours for the handshake.
func TestNoCallWaitsForASilentServer(t *testing.T) {
	addr, accepted := impostor(t, "")
	opts := Options{SessionTimeout: time.Hour}
	w, err := Watch(addr, opts)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Register(addr, Reducer{ID: "r1", Address: "127.0.0.1:8470"}, opts)
	if err != nil {
		t.Fatal(err)
	}
	<-accepted
	<-accepted
	if len(w.Reducers()) > 0 || r.Registered() {
		t.Errorf("reducers %v, registered %v", w.Reducers(), r.Registered())
	}
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(w.Close)
		wg.Go(r.Close)
	}
	wg.Wait()
}

type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func TestAWebServerIsNamedAsTheWrongPeer(t *testing.T) {
	addr, _ := impostor(t, "HTTP/1.1 400 Bad Request\r\n\r\n")
	lines := make(logLines, 100)
	w, err := Watch(addr, Options{Logger: slog.New(slog.NewTextHandler(lines, nil)), SessionTimeout: 2 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if line := <-lines; !strings.Contains(line, "does not speak ZooKeeper's protocol") || !strings.Contains(line, addr) {
		t.Errorf("logged %s", line)
	}
}

func TestDialerLeavesNamesUnresolvedAndPausesAfterEachRound(t *testing.T) {
	var d dialer
	if err := d.Init([]string{"a.invalid:1", "b.invalid:2"}); err != nil {
		t.Fatal(err)
	}
	var got []string
	attempt := func(n int) {
		for range n {
			server, pause := d.Next()
			if pause {
				got = append(got, "pause")
			}
			got = append(got, server)
		}
	}
	attempt(3)
	d.Connected()
	attempt(3)
	want := []string{"a.invalid:1", "b.invalid:2", "pause", "a.invalid:1", "b.invalid:2", "a.invalid:1", "pause", "b.invalid:2"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
