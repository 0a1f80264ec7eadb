package dirs

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Location is a file or a directory.
type Location struct {
	Scheme string
	Store  string // the scheme and the authority, without credentials
	Path   string // clean, and absolute
}

var (
	// Hadoop writes file:/a for file:///a. One letter is a drive.
	schemePrefix = regexp.MustCompile(`^\s*([a-zA-Z][a-zA-Z0-9+.-]+):/`)
	hostAndPort  = regexp.MustCompile(`^(\[[^\]]*\]|[^:]*)(:\d+)?$`)
	// The path of a pre-authenticated request to OCI begins with a credential.
	ociToken = regexp.MustCompile(`^/p/[^/]+(/n/[^/]+/b/)`)
	// In these, what stands before an @ is a bucket, unless it has a password.
	bucketFirst = []string{"oci", "abfs", "abfss", "wasb", "wasbs"}
	portless    = []string{"s3", "s3a", "s3n", "gs"}
)

// Locate returns where name is, given the root that it is relative to. Either may be empty, a local
// path, or like "hdfs://nn1/warehouse". Nothing is unescaped, as Hadoop's paths are not URLs.
func Locate(root, name string) Location {
	if root == "" || schemePrefix.MatchString(name) {
		root, name = name, ""
	}
	prefix := schemePrefix.FindStringSubmatch(root)
	if prefix == nil {
		return local(filepath.Join(root, name))
	}
	scheme := strings.ToLower(prefix[1])
	rest, hasAuthority := strings.CutPrefix(root[len(prefix[0])-1:], "//")
	if first, _, _ := strings.Cut(rest[min(1, len(rest)):], "/"); !hasAuthority && scheme != "file" && strings.ContainsAny(first, ":@") {
		rest, hasAuthority = rest[1:], true // path.Join has made one slash of the two
	}
	var authority string
	if hasAuthority {
		authority, rest = cutAuthority(scheme, rest)
	}
	if scheme == "file" {
		if rest == "" {
			return local(name)
		}
		authority = ""
	} else {
		rest, _, _ = strings.Cut(rest, "?") // a query may hold a signature
	}
	return Location{scheme, scheme + "://" + authority, "/"}.Join(rest).Join(name)
}

// Join returns the location of name in the directory l.
func (l Location) Join(name string) Location {
	if l.Scheme != "http" && l.Scheme != "https" {
		l.Path = path.Join(l.Path, name)
		return l
	}
	// Here a name is part of a URL, so it may be signed.
	if end := strings.IndexAny(name, "?#"); end >= 0 {
		name = name[:end]
	}
	l.Path = ociToken.ReplaceAllString(path.Join(l.Path, name), "$1")
	return l
}

func local(name string) Location {
	if abs, err := filepath.Abs(name); err == nil {
		name = abs
	}
	return Location{"file", "file://", path.Join("/", filepath.ToSlash(name))}
}

// cutAuthority is lenient where net/url refuses: AWS's secret keys have slashes, and people do not
// escape them.
func cutAuthority(scheme, s string) (authority, rest string) {
	end := endOfAuthority(s, 0)
	host := s[strings.LastIndexByte(s[:end], '@')+1 : end]
	if !hostAndPort.MatchString(host) || slices.Contains(portless, scheme) && strings.Contains(host, ":") {
		at := strings.IndexByte(s[end:], '@')
		if at < 0 {
			return "", "" // any part of it may be a secret
		}
		end = endOfAuthority(s, end+at)
	}
	authority, rest = s[:end], s[end:]
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		if !slices.Contains(bucketFirst, scheme) || strings.Contains(authority[:at], ":") {
			authority = authority[at+1:]
		}
	}
	return authority, rest
}

func endOfAuthority(s string, from int) int {
	if i := strings.IndexAny(s[from:], "/?"); i >= 0 {
		return from + i
	}
	return len(s)
}
