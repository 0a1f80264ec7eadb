package reducer_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/hicam/hicam/reducer"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

type printer struct{}

func (printer) Write(_ context.Context, records []sink.Record) error {
	for _, r := range records {
		e, err := wire.ParseEvent(r.Value)
		if err != nil {
			return err
		}
		fmt.Println(e.Name, e.Tags, e.Value)
	}
	return nil
}

func Example() {
	dir, err := os.MkdirTemp("", "reducer")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	r, err := reducer.Open(reducer.Options{Dir: dir, Sinks: map[string]reducer.Sink{"print": printer{}}})
	if err != nil {
		log.Fatal(err)
	}

	for _, container := range []string{"c1", "c2", "c2"} { // the last is a retry
		body := fmt.Sprintf(`{"id": %q, "time": "2020-01-01T00:00:00Z", "tags": {"app": "etl", "container": %[1]q},
			"counters": [{"name": "rows", "value": 21}]}`, container)
		r.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, wire.BatchesPath, strings.NewReader(body)))
	}
	if err := r.Close(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: rows map[app:etl] 42
}
