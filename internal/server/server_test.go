package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/getkin/kin-openapi/openapi3"

	"github.com/hicam/hicam/internal/remote"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start runs a server until the test ends, and returns its URL.
func start(t *testing.T, settings string, flags ...string) string {
	config := filepath.Join(t.TempDir(), "hicam.yaml")
	must(0, os.WriteFile(config, []byte(settings), 0o600))
	return startWith(t, config, nil, flags...)
}

func startWith(t *testing.T, config string, reload <-chan os.Signal, flags ...string) string {
	var opts Options
	must(kong.Must(&opts).Parse(append([]string{"--listen=127.0.0.1:0", "--flush-interval=50ms", "--config", config, "--data-dir", t.TempDir()}, flags...)))
	listening, stopped := make(chan string), make(chan error, 1)
	opts.Listening = func(url string) { listening <- url }
	ctx, stop := context.WithCancel(context.Background())
	go func() { stopped <- Run(ctx, opts, slog.New(slog.NewTextHandler(t.Output(), nil)), reload) }()
	select {
	case url := <-listening:
		t.Cleanup(func() {
			if stop(); <-stopped != nil {
				t.Error("the server did not stop cleanly")
			}
		})
		return url
	case err := <-stopped:
		stop()
		t.Fatal(err)
		return ""
	}
}

func get(url string) string {
	res := must(http.Get(url))
	defer func() { _ = res.Body.Close() }()
	return string(must(io.ReadAll(res.Body)))
}

func await(t *testing.T, url, part string) {
	t.Helper()
	var body string
	for deadline := time.Now().Add(time.Minute); !strings.Contains(body, part); time.Sleep(10 * time.Millisecond) {
		if body = get(url); time.Now().After(deadline) {
			t.Fatalf("%s never had %s: %s", url, part, body)
		}
	}
}

// closeObjects makes a schema refuse the fields that it does not name.
func closeObjects(s *openapi3.SchemaRef) {
	if s == nil {
		return
	}
	if closeObjects(s.Value.Items); len(s.Value.Properties) > 0 {
		s.Value.AdditionalProperties.Has = new(false)
	}
	for _, property := range s.Value.Properties {
		closeObjects(property)
	}
}

const oneBatch = `{"tags": {"user": "etl"}, "counters": [{"name": "fs.bytes", "value": 2000}]}`

func TestItsOwnRoutesAgreeWithTheSpecification(t *testing.T) {
	t.Parallel()
	url := start(t, "alerts: {interval: 1s}\nquotas: [{name: q, per: user, period: 24h, limit: 1KB}]")
	must(0, must(http.Post(url+"/v1/batches", "", strings.NewReader(oneBatch))).Body.Close())
	await(t, url+"/v1/alerts", `"etl"`)
	spec := must(openapi3.NewLoader().LoadFromData([]byte(get(url + "/v1/openapi.yaml"))))
	for _, path := range []string{"/v1/status", "/v1/alerts", "/v1/reducers", "/v1/held"} {
		var reply any
		must(0, json.Unmarshal([]byte(get(url+path)), &reply))
		schema := spec.Paths.Find(path).Get.Responses.Status(http.StatusOK).Value.Content.Get("application/json").Schema
		closeObjects(schema)
		if err := schema.Value.VisitJSON(reply); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for target, want := range map[string]string{
		"/v1/reducers?format=csv": "id,address\n", "/v1/reducers?format=xml": `{"error":"format: `, "/v1/export?to=soon": `{"error":"to: `,
	} {
		if got := get(url + target); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", target, got)
		}
	}
}

func TestAReloadReachesTheQueryRole(t *testing.T) {
	t.Parallel()
	config, reload := filepath.Join(t.TempDir(), "hicam.yaml"), make(chan os.Signal)
	must(0, os.WriteFile(config, nil, 0o600))
	url := startWith(t, config, reload)
	must(0, must(http.Post(url+"/v1/batches", "", strings.NewReader(oneBatch))).Body.Close())
	await(t, url+"/v1/sum?name=fs.bytes", `"total":2000`)
	must(0, os.WriteFile(config, []byte("time_zone: Asia/Kolkata"), 0o600))
	reload <- syscall.SIGHUP
	await(t, url+"/v1/sum?name=fs.bytes", "+05:30")
}

func TestAnExportCountsItsDataFiles(t *testing.T) {
	t.Parallel()
	url := start(t, "")
	export := func() string { return fmt.Sprint(remote.Server{URL: url}.Export(t.Context(), t.TempDir(), nil)) }
	empty := export()
	must(0, must(http.Post(url+"/v1/batches", "", strings.NewReader(oneBatch))).Body.Close())
	await(t, url+"/v1/sum?name=fs.bytes", `"total":2000`)
	if filled := export(); empty != "0 <nil>" || filled != "1 <nil>" {
		t.Errorf("files exported: %s, and after a batch %s", empty, filled)
	}
}
