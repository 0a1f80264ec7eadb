package server

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

// The reducer cuts a sender off through its ResponseWriter, which no middleware may hide.
func TestStalledConnectionsGiveWayToABatch(t *testing.T) {
	server := start(t, "", "--read-timeout=1h")
	request := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n%600000s", wire.BatchesPath, "")
	for range 210 {
		conn := must(net.Dial("tcp", strings.TrimPrefix(server, "http://")))
		t.Cleanup(func() { _ = conn.Close() })
		must(conn.Write(request))
	}
	await(t, server+"/metrics", "hicam_intake_bytes 2.2020096e+08") // 210 MiB, which leaves no room for a large body
	large := oneBatch + strings.Repeat(" ", 3<<20)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		res, err := http.Post(server+wire.BatchesPath, "", strings.NewReader(large))
		if err == nil {
			must(0, res.Body.Close())
			if res.StatusCode == http.StatusOK {
				return
			}
		}
		if time.Now().After(deadline) {
			t.Fatal("still refused: ", res, err)
		}
	}
}
