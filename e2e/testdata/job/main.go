// Command job is an ordinary program that reports to HiCam, and knows only
// where ZooKeeper is. It does the reads that standard input lists.
//
// Usage: job ZOOKEEPER APP CONTAINER
package main

import (
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/uber-go/tally/v4"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/reporter"
)

func main() {
	var reads []struct {
		Path, User string
		Bytes      int64
	}
	check(json.NewDecoder(os.Stdin).Decode(&reads))

	r, err := reporter.New(reporter.Options{
		ZooKeeper:    os.Args[1],
		CloseTimeout: time.Minute,
		Tags:         map[string]string{"app": os.Args[2], "container": os.Args[3], "host": "host-" + os.Args[3]},
	})
	check(err)
	scope, closer := tally.NewRootScope(tally.ScopeOptions{Prefix: "job", Reporter: r}, time.Second)

	for _, read := range reads {
		scope.Counter("bytes").Inc(read.Bytes)
		scope.Timer("read_seconds").Record(3 * time.Millisecond)
		r.Counter("fs.bytes", map[string]string{"path": read.Path, "op": "read"}).Add(read.Bytes)
		check(r.AddMember("active_users", nil, bitmapagg.UUID, read.User))
	}

	check(closer.Close())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
