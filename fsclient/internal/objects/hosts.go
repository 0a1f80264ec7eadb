package objects

import (
	"regexp"
	"strings"
)

type api int

const (
	xmlAPI  api = iota // S3's, which GCS and OCI speak too
	jsonAPI            // of GCS; its own hosts serve both, and the path decides
	ociAPI
)

// site is what a host name tells.
type site struct {
	scheme    string
	api       api
	bucket    string // empty if the path has it
	namespace string // empty unless it is OCI's S3 API
}

// The patterns are strict about all that follows the service's label, since these domains also
// have names that customers choose, such as s3-proxy-1.us-east-1.elb.amazonaws.com. The first group
// is greedy, so a bucket may be named like a service.
const region = `[a-z]+(?:-[a-z]+)+-\d+`

var (
	s3Host = regexp.MustCompile(`^(?:(.+)\.)?` +
		`(?:s3(?:-fips|-accelerate|-website|-external-1|-` + region + `)?|s3express-[a-z0-9-]+|` +
		`(s3-(?:accesspoint|object-lambda|outposts|global))(?:-fips)?)` +
		`(?:\.dualstack)?(?:\.` + region + `)?(?:\.vpce)?\.amazonaws\.(?:com|com\.cn|eu)$`)
	privateLink = regexp.MustCompile(`^(?:(.+)\.)?(bucket|accesspoint|control)\.vpce-[a-z0-9-]+$`)

	gcsHost = regexp.MustCompile(`^(?:(.+)\.)?` +
		`(?:(?:[a-z0-9-]+-)?storage|storage-download|storage-upload|storage\.[a-z0-9-]+\.rep|storage-[a-z0-9-]+\.p)` +
		`(?:\.mtls)?\.googleapis\.com$`)

	ociHost = regexp.MustCompile(`^(?:(.+)\.)?objectstorage\.` + region + `(?:\.ds)?(?:\.oci)?` +
		`\.(?:oraclecloud\d*|oraclegovcloud|customer-oci)\.[a-z]+$`)
)

// publicSite takes a host in lower case, without a port.
func publicSite(host string) (site, bool) {
	switch {
	case strings.Contains(host, ".amazonaws."):
		return s3Site(host)
	case host == "www.googleapis.com":
		return site{scheme: GCS, api: jsonAPI}, true
	case strings.HasSuffix(host, ".googleapis.com"):
		if m := gcsHost.FindStringSubmatch(host); m != nil {
			return site{scheme: GCS, bucket: m[1]}, true
		}
	case strings.Contains(host, "objectstorage."):
		return ociSite(host)
	}
	return site{}, false
}

// s3Site takes an access point for a bucket, since no request tells which bucket is behind it.
func s3Site(host string) (site, bool) {
	m := s3Host.FindStringSubmatch(host)
	if m == nil {
		return site{}, false
	}
	bucket, accessPoint := m[1], m[2]
	if link := privateLink.FindStringSubmatch(bucket); link != nil {
		if link[2] == "control" {
			return site{}, false
		}
		bucket = link[1]
	}
	if accessPoint == "s3-global" {
		bucket = strings.TrimSuffix(bucket, ".accesspoint")
	}
	// With no name before them, the hosts of access points serve only their administration.
	return site{scheme: S3, bucket: bucket}, bucket != "" || accessPoint == ""
}

func ociSite(host string) (site, bool) {
	m := ociHost.FindStringSubmatch(host)
	if m == nil {
		return site{}, false
	}
	if bucket, ok := strings.CutSuffix(m[1], ".vhcompat"); ok {
		return site{scheme: OCI, bucket: bucket}, true
	}
	if name, ok := strings.CutSuffix(m[1], ".private.compat"); ok { // prefix-namespace
		return site{scheme: OCI, namespace: name[strings.LastIndexByte(name, '-')+1:]}, true
	}
	if namespace, ok := strings.CutSuffix(m[1], ".compat"); ok {
		return site{scheme: OCI, namespace: namespace}, true
	}
	if m[1] == "vhcompat" {
		return site{scheme: OCI}, true
	}
	return site{scheme: OCI, api: ociAPI}, true
}
