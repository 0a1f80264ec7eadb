package reporter_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/uber-go/tally/v4"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/reporter"
)

func Example() {
	reducer := httptest.NewServer(http.HandlerFunc(standInReducer))
	defer reducer.Close()

	r, err := reporter.New(reporter.Options{
		URLs: []string{reducer.URL}, // or ZooKeeper: "zk1:2181,zk2:2181"
		Tags: map[string]string{"app": "nightly-etl", "container": "c_01"},
	})
	if err != nil {
		log.Fatal(err)
	}
	scope, closer := tally.NewRootScope(tally.ScopeOptions{Reporter: r}, time.Second)

	scope.Counter("rows").Inc(1000)
	read := r.Counter("fs.bytes", map[string]string{"path": "hdfs://nn1/warehouse/trips", "op": "read"})
	read.Add(1 << 20)
	if err := r.AddMember("active_users", nil, bitmapagg.Integer, "42"); err != nil {
		log.Print(err)
	}

	fmt.Println("undelivered:", closer.Close()) // closes r too
	// Output: undelivered: <nil>
}

func standInReducer(w http.ResponseWriter, req *http.Request) {
	if req.Method == http.MethodGet {
		_, _ = fmt.Fprint(w, `{"reducers": [{"id": "r1"}]}`)
		return
	}
	_, _ = fmt.Fprint(w, `{"accepted": 1}`)
}
