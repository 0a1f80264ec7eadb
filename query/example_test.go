package query_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/query"
	"github.com/hicam/hicam/reducer"
	"github.com/hicam/hicam/wire"
)

// A reducer and the stores in one program, as hicam serve joins them.
func Example() {
	dir, err := os.MkdirTemp("", "query")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	quiet := slog.New(slog.DiscardHandler)
	stores, err := query.Open(query.Options{Dir: filepath.Join(dir, "query"), Logger: quiet})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = stores.Close() }()
	metrics, sets := stores.Sinks()
	sinks := map[string]reducer.Sink{"metrics": metrics, "sets": sets}
	r, err := reducer.Open(reducer.Options{Dir: filepath.Join(dir, "reducer"), Sinks: sinks, Progress: sinks, Logger: quiet})
	if err != nil {
		log.Fatal(err)
	}

	router := chi.NewRouter()
	router.Method(http.MethodPost, wire.BatchesPath, r)
	stores.Mount(router, router)

	batch := `{"tags": {"app": "etl"}, "counters": [{"name": "rows", "value": 42}]}`
	router.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, wire.BatchesPath, strings.NewReader(batch)))
	if err := r.Close(context.Background()); err != nil { // flushes at once
		log.Fatal(err)
	}
	answer := httptest.NewRecorder()
	router.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/v1/sum?name=rows&by=app", nil))
	var sums struct {
		Rows []struct {
			Tags  map[string]string
			Value int64
		}
	}
	if err := json.NewDecoder(answer.Body).Decode(&sums); err != nil {
		log.Fatal(err)
	}
	fmt.Println(sums.Rows)
	// Output: [{map[app:etl] 42}]
}
