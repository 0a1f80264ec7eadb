package sdk

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/hicam/hicam/fsclient"
)

func s3Client(endpoint string, client *http.Client, pathStyle bool) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &endpoint,
		Region:       "us-east-1",
		UsePathStyle: pathStyle,
		HTTPClient:   client,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy"}, nil
		}),
		// As config.LoadDefaultConfig sets it. Over TLS it makes uploads aws-chunked.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported,
		Retryer:                    retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Millisecond),
	})
}

func TestS3(t *testing.T) {
	t.Parallel()
	t.Run("path style, dotted bucket and TLS", func(t *testing.T) { testS3(t, "data.lake", true) })
	t.Run("virtual host", func(t *testing.T) { testS3(t, "lake", false) })
}

func testS3(t *testing.T, bucket string, pathStyleTLS bool) {
	t.Parallel()
	j, ctx := newJob(t), t.Context()
	fake := gofakes3.New(s3mem.New(), gofakes3.WithHostBucket(!pathStyleTLS)).Server()
	var framed atomic.Bool
	server := startStore(t, pathStyleTLS, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Encoding") == "aws-chunked" {
			framed.Store(true)
			unframe(r)
		}
		fake.ServeHTTP(w, r)
	}))
	endpoint := server.URL
	if !pathStyleTLS { // the SDK puts no bucket before an IP address
		endpoint = strings.Replace(endpoint, "127.0.0.1", "localhost", 1)
	}
	web := j.client(server, fsclient.TransportOptions{S3: []string{endpoint}})
	client := s3Client(endpoint, web, pathStyleTLS)
	put := func(key string, data []byte) {
		must(client.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(data)}))
	}
	get := func(key string, span *string) io.ReadCloser {
		return must(client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key, Range: span})).Body
	}
	must(client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket}))

	const odd = "trips/ts=a b+c%3A?#é"
	small, large := content(100_003), content(11<<20+7)
	put(odd+"/part-0", small)
	put("staged/_temporary/0/_temporary/attempt_1_m_0/dt=0/part-0", small)
	put("empty/_SUCCESS", nil)
	server.refusals.Store(1)
	put("retried/part-0", small)
	putInParts(ctx, client, bucket, "large/part-0", large)
	must(client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &bucket, Key: new("copied/part-0"), CopySource: new(bucket + "/large/part-0")}))

	expectContent(t, get(odd+"/part-0", nil), small)
	expectContent(t, get("large/part-0", nil), large)
	expectContent(t, get("copied/part-0", new("bytes=1000-1999")), large[1000:2000])
	abandoned := get("retried/part-0", nil)
	must(io.ReadFull(abandoned, make([]byte, 77)))
	check(abandoned.Close())
	if _, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: new("missing/part-0")}); err == nil {
		t.Error("read an object that is not there")
	}

	signer := s3.NewPresignClient(client)
	up := must(signer.PresignPutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: new("signed/part-0")}))
	expectContent(t, must(web.Do(must(http.NewRequest(up.Method, up.URL, bytes.NewReader(small))))).Body, nil)
	down := must(signer.PresignGetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: new("signed/part-0")}))
	expectContent(t, must(web.Get(down.URL)).Body, small)

	size := func(key string) int64 {
		return *must(client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket, Key: &key})).ContentLength
	}
	smallSize, largeSize, root := size(odd+"/part-0"), size("large/part-0"), " s3a://"+bucket+"/"
	must(client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: new("")}))
	must(client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &bucket, Key: new("large/part-0")}))
	must(client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &bucket, Delete: &types.Delete{Objects: []types.ObjectIdentifier{{Key: new("copied/part-0")}}}}))

	j.expect("fs.bytes", "op,path", totals{
		"write" + root + odd:           smallSize,
		"write" + root + "staged/dt=0": smallSize,
		"write" + root + "retried":     2 * smallSize,
		"write" + root + "large":       largeSize,
		"write" + root + "signed":      smallSize,
		"read" + root + odd:            smallSize,
		"read" + root + "large":        largeSize,
		"read" + root + "copied":       1000,
		"read" + root + "retried":      77,
		"read" + root + "signed":       smallSize,
	})
	j.expect("fs.calls", "scheme,call", totals{
		"s3a mkdir": 1, "s3a create": 8, "s3a write": 3, "s3a close": 1, "s3a open": 6, "s3a stat": 2, "s3a list": 1, "s3a delete": 2,
	})
	j.expect("fs.errors", "call", totals{"create": 1, "open": 1})
	if other := j.ask("http.bytes", "op"); other["read"] == 0 || other["write"] == 0 || other["read"]+other["write"] > 10_000 {
		t.Errorf("listings and other XML came to %v bytes", other)
	}
	if framed.Load() != pathStyleTLS {
		t.Errorf("aws-chunked was used: %v", framed.Load())
	}
}

// unframe does for gofakes3 what it cannot: the framing is that of HTTP's own chunks.
func unframe(r *http.Request) {
	data := must(io.ReadAll(httputil.NewChunkedReader(r.Body)))
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
	r.Header.Set("Content-Length", r.Header.Get("X-Amz-Decoded-Content-Length"))
	r.Header.Del("Content-Encoding")
}

func putInParts(ctx context.Context, client *s3.Client, bucket, key string, data []byte) {
	const partSize = 5 << 20
	id := must(client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &bucket, Key: &key})).UploadId
	parts := make([]types.CompletedPart, (len(data)+partSize-1)/partSize)
	var uploads sync.WaitGroup
	for i := range parts {
		uploads.Go(func() {
			number, body := new(int32(i+1)), bytes.NewReader(data[i*partSize:min(len(data), (i+1)*partSize)])
			part := must(client.UploadPart(ctx, &s3.UploadPartInput{Bucket: &bucket, Key: &key, UploadId: id, PartNumber: number, Body: body}))
			parts[i] = types.CompletedPart{PartNumber: number, ETag: part.ETag}
		})
	}
	uploads.Wait()
	must(client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &bucket, Key: &key, UploadId: id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	}))
}

// oneByte answers every request from memory.
type oneByte struct{}

func (oneByte) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("x"))}, nil
}

// The SDK's resolver only computes a URL, and nothing under the meter has a network.
func TestEveryHostThatTheAWSResolverGives(t *testing.T) {
	t.Parallel()
	j, want := newJob(t), totals{}
	transport := must(j.meter.Transport(oneByte{}, fsclient.TransportOptions{}))
	for _, region := range []string{"aws-global", "us-west-2", "us-gov-west-1", "cn-north-1", "eusc-de-east-1"} {
		for bucket, name := range map[string]string{
			"lake":                 "lake",
			"my.dotted.lake":       "my.dotted.lake",
			"lake--usw2-az1--x-s3": "lake--usw2-az1--x-s3",
			"arn:aws:s3:us-west-2:123456789012:accesspoint/team":                          "team-123456789012",
			"arn:aws:s3-object-lambda:us-west-2:123456789012:accesspoint/lambda":          "lambda-123456789012",
			"arn:aws:s3-outposts:us-west-2:123456789012:outpost/op-0123/accesspoint/post": "post-123456789012.op-0123",
			"arn:aws:s3::123456789012:accesspoint/mfzwi23gnjvgw.mrap":                     "mfzwi23gnjvgw.mrap",
		} {
			for flags := range 16 {
				endpoint, err := s3.NewDefaultEndpointResolverV2().ResolveEndpoint(t.Context(), s3.EndpointParameters{
					Bucket: &bucket, Region: &region,
					UseFIPS: new(flags&1 != 0), UseDualStack: new(flags&2 != 0), Accelerate: new(flags&4 != 0), ForcePathStyle: new(flags&8 != 0),
				})
				if err != nil || region == "aws-global" && strings.HasSuffix(bucket, "--x-s3") {
					continue // a combination that AWS does not offer
				}
				resp := must(transport.RoundTrip(must(http.NewRequest(http.MethodGet, endpoint.URI.String()+"/dir/key", nil))))
				expectContent(t, resp.Body, []byte("x"))
				want["s3a://"+name+"/dir"]++
			}
		}
	}
	if len(want) != 7 {
		t.Errorf("the resolver took only %v", want)
	}
	j.expect("fs.bytes", "path", want)
	j.expect("http.bytes", "remote", totals{})
}
