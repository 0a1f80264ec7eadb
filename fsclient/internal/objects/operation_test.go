package objects

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// parseRequest reads "METHOD URL [Header:value ...]". Nothing in these tests is ever sent.
func parseRequest(t testing.TB, line string) *http.Request {
	t.Helper()
	fields := strings.Fields(line)
	req, err := http.NewRequest(fields[0], fields[1], nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range fields[2:] {
		name, value, _ := strings.Cut(field, ":")
		req.Header.Add(name, value)
	}
	return req
}

// describe writes an operation as "call scheme://bucket/key", with "-" for no call and " +" after
// an upload.
func describe(op Operation) string {
	if op.Scheme == "" {
		return "other"
	}
	text := fmt.Sprintf("%s %s://%s/%s", op.Call, op.Scheme, op.Bucket, op.Key())
	if op.Call == "" {
		text = "-" + text
	}
	if op.Uploads {
		text += " +"
	}
	return text
}

// checkTable takes lines of "request => operation". A request's URL may start with $ for base.
func checkTable(t *testing.T, s *Stores, base, table string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		request, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if request == "" {
			continue
		}
		if got := describe(s.Classify(parseRequest(t, strings.Replace(request, "$", base, 1)))); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", request, got, want)
		}
	}
}

func TestHosts(t *testing.T) {
	checkTable(t, new(Stores), "https://", `
		GET $s3.amazonaws.com/lake/a/b => open s3a://lake/a/b
		GET $s3.eu-west-1.amazonaws.com/my.dotted.lake/a => open s3a://my.dotted.lake/a
		GET $s3-eu-west-1.amazonaws.com/lake/a => open s3a://lake/a
		GET $s3-external-1.amazonaws.com/lake/a => open s3a://lake/a
		GET $lake.s3.amazonaws.com/a => open s3a://lake/a
		GET $LAKE.S3.AmazonAWS.com.:443/A => open s3a://lake/A
		GET $my.dotted.lake.s3.us-east-2.amazonaws.com/a => open s3a://my.dotted.lake/a
		GET $s3.s3.amazonaws.com/a => open s3a://s3/a
		GET $logs.s3.us-east-1.s3-us-west-2.amazonaws.com/a => open s3a://logs.s3.us-east-1/a
		GET $lake.s3-fips.dualstack.us-gov-west-1.amazonaws.com/a => open s3a://lake/a
		GET $lake.s3-fips-us-gov-west-1.amazonaws.com/a => open s3a://lake/a
		GET $lake.s3-accelerate.dualstack.amazonaws.com/a => open s3a://lake/a
		GET $lake.s3.cn-north-1.amazonaws.com.cn/a => open s3a://lake/a
		GET $lake.s3-website-us-east-1.amazonaws.com/a => open s3a://lake/a
		GET $lake--use1-az4--x-s3.s3express-use1-az4.us-east-1.amazonaws.com/a => open s3a://lake--use1-az4--x-s3/a
		GET $team-123456789012.s3-accesspoint-fips.dualstack.us-west-2.amazonaws.com/a => open s3a://team-123456789012/a
		GET $team-123456789012.s3-object-lambda.us-west-2.amazonaws.com/a => open s3a://team-123456789012/a
		GET $team-123456789012.op-01ac.s3-outposts.us-west-2.amazonaws.com/a => open s3a://team-123456789012.op-01ac/a
		GET $mfzwi23gnjvgw.mrap.accesspoint.s3-global.amazonaws.com/a => open s3a://mfzwi23gnjvgw.mrap/a
		GET $bucket.vpce-1a2b-5e6f.s3.us-east-1.vpce.amazonaws.com/lake/a => open s3a://lake/a
		GET $lake.bucket.vpce-1a2b-5e6f.s3.us-east-1.vpce.amazonaws.com/a => open s3a://lake/a
		GET $team-123456789012.accesspoint.vpce-1a2b-5e6f.s3.us-east-1.vpce.amazonaws.com/a => open s3a://team-123456789012/a
		GET $123456789012.control.vpce-1a2b-5e6f.s3.us-east-1.vpce.amazonaws.com/v20180820/jobs => other
		GET $123456789012.s3-control.us-east-1.amazonaws.com/v20180820/jobs => other
		GET $s3-outposts.us-west-2.amazonaws.com/v20180820/bucket => other
		GET $s3-proxy-1.us-east-1.elb.amazonaws.com/secret/a => other
		GET $s3.execute-api.us-east-1.amazonaws.com/secret/a => other
		GET $sts.amazonaws.com/a/b => other
		GET $lake.s3.amazonaws.com.example.com/a => other

		GET $storage.googleapis.com/lake/a/b => open gs://lake/a/b
		GET $my.lake.storage.googleapis.com/a => open gs://my.lake/a
		GET $lake.storage.googleapis.com/storage/v1/b/x/o/y => open gs://lake/storage/v1/b/x/o/y
		GET $storage.mtls.googleapis.com/lake/a => open gs://lake/a
		GET $storage.me-central2.rep.googleapis.com/lake/a => open gs://lake/a
		GET $us-central1-storage.googleapis.com/lake/a => open gs://lake/a
		GET $storage-link1.p.googleapis.com/lake/a => open gs://lake/a
		GET $content-storage.googleapis.com/download/storage/v1/b/lake/o/a?alt=media => open gs://lake/a
		GET $www.googleapis.com/storage/v1/b/lake/o/a?alt=media => open gs://lake/a
		GET $www.googleapis.com/oauth2/v4/token => other
		GET $bigquerystorage.googleapis.com/a/b => other

		GET $objectstorage.us-phoenix-1.oraclecloud.com/n/ns/b/lake/o/a => open oci://lake@ns/a
		GET $objectstorage.uk-gov-london-1.oraclegovcloud.uk/n/ns/b/lake/o/a => open oci://lake@ns/a
		GET $ns.objectstorage.us-phoenix-1.oci.customer-oci.com/n/ns/b/lake/o/a => open oci://lake@ns/a
		GET $pe1-ns.private.objectstorage.us-phoenix-1.oci.customer-oci.com/n/ns/b/lake/o/a => open oci://lake@ns/a
		GET $ns.compat.objectstorage.us-phoenix-1.oraclecloud.com/lake/a => open oci://lake@ns/a
		GET $pe-1-ns.private.compat.objectstorage.us-phoenix-1.oci.customer-oci.com/lake/a => open oci://lake@ns/a
		GET $lake.vhcompat.objectstorage.us-phoenix-1.oci.customer-oci.com/a => open oci://lake/a
		GET $objectstorage.example.com/n/ns/b/lake/o/a => other
	`)
}

func TestS3(t *testing.T) {
	checkTable(t, new(Stores), "https://lake.s3.amazonaws.com", `
		GET $/dt%3D1/a%20b+c%2525/%C3%A9?x-id=GetObject&partNumber=2 => open s3a://lake/dt=1/a b+c%25/é
		GET $/a%2Fb?X-Amz-Signature=f00&X-Amz-Credential=AKID%2F2026 => open s3a://lake/a/b
		HEAD $/a => stat s3a://lake/a
		PUT $/a => create s3a://lake/a +
		PUT $/a/ => mkdir s3a://lake/a/ +
		PUT $/a X-Amz-Write-Offset-Bytes:10 => append s3a://lake/a +
		PUT $/a?renameObject => rename s3a://lake/a
		DELETE $/a?versionId=3 => delete s3a://lake/a
		POST $/a?uploads => create s3a://lake/a
		PUT $/a?partNumber=1&uploadId=u => write s3a://lake/a +
		GET $/a?uploadId=u => list s3a://lake/a
		POST $/a?uploadId=u => close s3a://lake/a
		DELETE $/a?uploadId=u => delete s3a://lake/a
		GET $/a?acl => - s3a://lake/a
		PUT $/a?tagging= => - s3a://lake/a
		POST $/a?select&select-type=2 => - s3a://lake/a
		GET $/?list-type=2&prefix=&delimiter=%2F => list s3a://lake/
		GET $ => list s3a://lake/
		GET $/?versions => list s3a://lake/
		GET $/?location => - s3a://lake/
		PUT $/?policy => - s3a://lake/
		DELETE $/?cors => - s3a://lake/
		POST $/?delete => delete s3a://lake/
		HEAD $/ => stat s3a://lake/
		PUT $/ => mkdir s3a://lake/
		GET https://s3.amazonaws.com/ => - s3a:///
	`)
}

func TestGCS(t *testing.T) {
	checkTable(t, new(Stores), "https://storage.googleapis.com", `
		GET $/storage/v1/b/lake/o/a%2Fb?alt=media => open gs://lake/a/b
		GET $/download/storage/v1/b/lake/o/a%2Facl?alt=media => open gs://lake/a/acl
		GET $/storage/v1/b/lake/o/a%2Fb?alt=json => stat gs://lake/a/b
		GET $/storage/v1/b/lake/o/a/acl => - gs://lake/a
		PATCH $/storage/v1/b/lake/o/a => - gs://lake/a
		PUT $/storage/v1/b/lake/o/a => - gs://lake/a
		DELETE $/storage/v1/b/lake/o/a => delete gs://lake/a
		GET $/storage/v1/b/lake/o?prefix=a%2F => list gs://lake/
		GET $/storage/v1/b/lake => stat gs://lake/
		GET $/storage/v1/b/lake/iam => - gs://lake/
		GET $/storage/v1/b?project=p => - gs:///
		POST $/storage/v1/b/lake/o/a/rewriteTo/b/other/o/b => create gs://lake/a
		POST $/storage/v1/b/lake/o/a/compose => create gs://lake/a
		POST $/storage/v1/b/lake/o/a/moveTo/o/b => rename gs://lake/a
		POST $/storage/v1/b/lake/folders => mkdir gs://lake/
		POST $/storage/v1/b/lake/folders/a%2F/renameTo/folders/b%2F => rename gs://lake/a/
		POST $/upload/storage/v1/b/lake/o?uploadType=media&name=a%2Fb+c => create gs://lake/a/b c +
		POST $/upload/storage/v1/b/lake/o?uploadType=multipart => create gs://lake/ +
		POST $/upload/storage/v1/b/lake/o?uploadType=resumable&name=a => create gs://lake/a
		PUT $/upload/storage/v1/b/lake/o?uploadType=resumable&name=a&upload_id=u => write gs://lake/a +
		PUT $/upload/storage/v1/b/lake/o?uploadType=resumable&upload_id=unknown => write gs://lake/ +
		DELETE $/upload/storage/v1/b/lake/o?uploadType=resumable&upload_id=u => delete gs://lake/
		POST $/batch/storage/v1 => - gs:///
		POST $/lake/a X-Goog-Resumable:start => create gs://lake/a
		PUT $/lake/a?upload_id=u => write gs://lake/a +
		PUT $/lake/a?compose => create gs://lake/a
		PUT $/lake/a?X-Goog-Signature=f00 => create gs://lake/a +
		GET $/upload/a/b => open gs://upload/a/b
	`)
}

func TestOCI(t *testing.T) {
	checkTable(t, new(Stores), "https://objectstorage.us-phoenix-1.oraclecloud.com", `
		GET $/n/ns/b/lake/o/a%2Fb => open oci://lake@ns/a/b
		PUT $/n/ns/b/lake/o/a/b => create oci://lake@ns/a/b +
		HEAD $/n/ns/b/lake/o/a => stat oci://lake@ns/a
		DELETE $/n/ns/b/lake/o/a => delete oci://lake@ns/a
		GET $/n/ns/b/lake/o?prefix=a => list oci://lake@ns/
		HEAD $/n/ns/b/lake => stat oci://lake@ns/
		POST $/n/ns/b/lake/u => create oci://lake@ns/
		PUT $/n/ns/b/lake/u/a/id/b/c?uploadId=u&uploadPartNum=1 => write oci://lake@ns/a/id/b/c +
		POST $/n/ns/b/lake/u/a?uploadId=u => close oci://lake@ns/a
		POST $/n/ns/b/lake/actions/copyObject => create oci://lake@ns/
		POST $/n/ns/b/lake/actions/renameObject => rename oci://lake@ns/
		GET $/n/ns/b/lake/p/SECRET => - oci://lake@ns/
		GET $/n => - oci:///
		GET $/p/SECRET/n/ns/b/lake/o/a/b => open oci://lake@ns/a/b
		GET $//p/SECRET/n/ns/b/lake/o/a/b => open oci://lake@ns/a/b
		GET $/p/SECRET/n/ns/b/lake/o/ => list oci://lake@ns/
		PUT $/p/SECRET/n/ns/b/lake/u/a/id/b/id/UPLOAD/3 => write oci://lake@ns/a/id/b +
		POST $/p/SECRET/n/ns/b/lake/u/a/id/UPLOAD/ => close oci://lake@ns/a
		PUT $/p/SECRET/a/b => - oci:///
		PUT https://ns.compat.objectstorage.us-phoenix-1.oraclecloud.com/p/SECRET/n/ns/b/lake/o/a => create oci://lake@ns/a +
	`)
}

func TestEndpoints(t *testing.T) {
	var s Stores
	for _, e := range [][2]string{
		{S3, "Store.example:9000"}, {S3, " https://eu.store.example:9000/ "}, {S3, "http://[::1]:9000"},
		{S3, "https://gate.example:443/s3/"}, {GCS, "https://gate.example/storage/v1/"}, {OCI, "https://gate.example/oracle"},
		{S3, "https://ns.compat.objectstorage.us-phoenix-1.oraclecloud.com"},
	} {
		if err := s.Add(e[0], e[1]); err != nil {
			t.Fatal(e, err)
		}
	}
	checkTable(t, &s, "https://", `
		GET $store.example:9000/lake/a => open s3a://lake/a
		GET $my.lake.store.example:9000/a => open s3a://my.lake/a
		GET $eu.store.example:9000/lake/a => open s3a://lake/a
		GET $store.example/lake/a => other
		GET $bookstore.example:9000/lake/a => other
		GET $[::1]:9000/lake/a => open s3a://lake/a
		GET $gate.example/s3/lake/a => open s3a://lake/a
		GET $gate.example/s3x/a => open gs://s3x/a
		POST $gate.example/upload/storage/v1/b/lake/o?name=a => create gs://lake/a +
		GET $gate.example/oracle/n/ns/b/lake/o/a => open oci://lake@ns/a
		GET $store.example:9000/p/SECRET/n/ns/b/lake/o/a => open oci://lake@ns/a
		GET $ns.compat.objectstorage.us-phoenix-1.oraclecloud.com/lake/a => open oci://lake@ns/a
	`)
	for _, bad := range []string{"", "s3://lake", "https://", "a b", "https://key:SECRET@store.example", "store.example?SECRET", "gate.example"} {
		if err := s.Add(S3, bad); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestRequestsBuiltByHand(t *testing.T) {
	for want, req := range map[string]*http.Request{
		"open gs://lake/a/b": {URL: &url.URL{
			Scheme: "https", Host: "www.googleapis.com", Opaque: "//www.googleapis.com/storage/v1/b/lake/o/a%2Fb", RawQuery: "alt=media",
		}},
		"open s3a://header/a": {Host: "header.s3.amazonaws.com", URL: &url.URL{Host: "127.0.0.1:1", Path: "/a"}},
		"open s3a://url/a":    {Host: "cdn.example", URL: &url.URL{Host: "url.s3.amazonaws.com", Path: "/a"}},
	} {
		if got := describe(new(Stores).Classify(req)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzTokenStaysOut(f *testing.F) {
	f.Add("PUT", "u/a/id/x/1", "uploadId=1")
	f.Add("GET", "o/%2F%zz", "%")
	f.Fuzz(func(t *testing.T, method, rest, query string) {
		const secret = "c2VjcmV0"
		for _, host := range []string{"objectstorage.us-phoenix-1.oraclecloud.com", "s3.amazonaws.com", "storage.googleapis.com"} {
			u := &url.URL{Host: host, Path: "/p/" + secret + "/n/ns/b/lake/" + rest, RawQuery: query + "&signature=" + secret}
			got := describe(new(Stores).Classify(&http.Request{Method: method, URL: u}))
			if strings.Contains(got, secret) && !strings.Contains(rest, secret) {
				t.Errorf("%s: %s", u, got)
			}
		}
	})
}
