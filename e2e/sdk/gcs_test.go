package sdk

import (
	"bytes"
	"errors"
	"net/http"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/googleapis/gax-go/v2"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"
	raw "google.golang.org/api/storage/v1"

	"github.com/hicam/hicam/fsclient"
)

// startGCS returns a server with the bucket my.lake, and the options of a metered client for it.
func startGCS(t *testing.T, j *job) (*store, []option.ClientOption) {
	mux := new(struct{ http.Handler })
	server := startStore(t, true, mux)
	fake := must(fakestorage.NewServerWithOptions(fakestorage.Options{
		NoListener: true, ExternalURL: server.URL, PublicHost: server.Listener.Addr().String(),
	}))
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "my.lake"})
	mux.Handler = fake.HTTPHandler()

	endpoint := server.URL + "/storage/v1/"
	web := j.client(server, fsclient.TransportOptions{GCS: []string{endpoint}})
	web.Transport = &oauth2.Transport{Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "dummy"}), Base: web.Transport}
	return server, []option.ClientOption{
		option.WithEndpoint(endpoint),
		option.WithHTTPClient(web),
		// Even with a client, the SDK would look for default credentials, and so for a metadata server.
		option.WithoutAuthentication(),
		option.WithTelemetryDisabled(),
	}
}

func TestGCS(t *testing.T) {
	t.Parallel()
	t.Run("XML reads", func(t *testing.T) { testGCS(t, storage.WithXMLReads()) })
	t.Run("JSON reads", func(t *testing.T) { testGCS(t, storage.WithJSONReads()) })
}

func testGCS(t *testing.T, reads option.ClientOption) {
	t.Parallel()
	j, ctx := newJob(t), t.Context()
	server, options := startGCS(t, j)
	client := must(storage.NewClient(ctx, append(options, reads, storage.WithDisabledClientMetrics())...))
	defer func() { _ = client.Close() }()
	client.SetRetry(storage.WithPolicy(storage.RetryAlways), storage.WithBackoff(gax.Backoff{Initial: time.Millisecond}))
	bucket := client.Bucket("my.lake")
	const chunk = 256 << 10
	put := func(key string, data []byte, chunkSize int, progress func(int64)) (size int64) {
		w := bucket.Object(key).NewWriter(ctx)
		w.ChunkSize, w.ProgressFunc = chunkSize, progress
		must(w.Write(data))
		check(w.Close())
		return w.Attrs().Size
	}

	const odd = "trips/ts=a b+c%3A?#é"
	small, large := content(100_003), content(3*chunk+7)
	smallSize := put(odd+"/part-0", small, chunk, nil)
	streamedSize := put("streamed/part-0", large, 0, nil)
	largeSize := put("large/part-0", large, chunk, nil)
	put("empty/_SUCCESS", nil, chunk, nil)
	server.refusals.Store(1)
	put("retried/part-0", small, chunk, nil)
	put("resumed/part-0", large, chunk, func(sent int64) {
		if sent == chunk {
			server.refusals.Store(1)
		}
	})
	source := bucket.Object("large/part-0")
	must(bucket.Object("copied/part-0").CopierFrom(source).Run(ctx))
	must(bucket.Object("composed/part-0").ComposerFrom(source, source).Run(ctx))

	expectContent(t, must(bucket.Object(odd+"/part-0").NewReader(ctx)), small)
	expectContent(t, must(source.NewReader(ctx)), large)
	expectContent(t, must(bucket.Object("copied/part-0").NewRangeReader(ctx, 1000, 500)), large[1000:1500])
	if _, err := bucket.Object("missing/part-0").NewReader(ctx); !errors.Is(err, storage.ErrObjectNotExist) {
		t.Errorf("reading an object that is not there: %v", err)
	}
	must(source.Attrs(ctx))
	if _, err := bucket.Objects(ctx, &storage.Query{Prefix: "missing/"}).Next(); !errors.Is(err, iterator.Done) {
		t.Errorf("listing nothing: %v", err)
	}
	check(source.Delete(ctx))

	j.expect("fs.bytes", "op,path", totals{
		"write gs://my.lake/" + odd:   smallSize,
		"write gs://my.lake/streamed": streamedSize,
		"write gs://my.lake/large":    largeSize,
		"write gs://my.lake/retried":  2 * smallSize,
		"write gs://my.lake/resumed":  largeSize + chunk,
		"read gs://my.lake/" + odd:    smallSize,
		"read gs://my.lake/large":     largeSize,
		"read gs://my.lake/copied":    500,
	})
	j.expect("fs.calls", "scheme,call", totals{"gs create": 9, "gs write": 9, "gs open": 4, "gs stat": 1, "gs list": 1, "gs delete": 1})
	j.expect("fs.errors", "call", totals{"create": 1, "write": 1, "open": 1})
}

// Google's generated client puts an object's name only in the body.
func TestGCSNameInTheBody(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	_, options := startGCS(t, j)
	service := must(raw.NewService(t.Context(), options...))
	data := content(300_001)
	single := must(service.Objects.Insert("my.lake", &raw.Object{Name: "single/a"}).Media(bytes.NewReader(data)).Do())
	chunked := must(service.Objects.Insert("my.lake", &raw.Object{Name: "chunked/a"}).Media(bytes.NewReader(data), googleapi.ChunkSize(256<<10)).Do())
	j.expect("fs.bytes", "path", totals{"gs://my.lake/single": int64(single.Size), "gs://my.lake/chunked": int64(chunked.Size)})
}
