package objects

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// endpoint is a store at an address of the user's own.
type endpoint struct {
	scheme     string
	host, port string
	path       string // escaped, without a slash at its end
}

// Add makes address, written as for the SDK, an endpoint of the store with this scheme. The errors
// do not quote the address, which may have a secret in it.
func (s *Stores) Add(scheme, address string) error {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("not an HTTP address; write it like https://store.example.com:9000")
	}
	if u.User != nil || u.RawQuery != "" {
		return errors.New("an endpoint has no user, password or query")
	}
	e := endpoint{scheme: scheme, path: strings.TrimRight(u.EscapedPath(), "/")}
	e.host, e.port = splitHost(u.Host)
	if scheme == GCS { // its SDKs take the root of the JSON API, but uploads go beside that
		e.path = strings.TrimSuffix(e.path, "/storage/v1")
	}
	for _, other := range s.endpoints {
		if other.host == e.host && other.port == e.port && other.path == e.path && other.scheme != scheme {
			return errors.New("already the endpoint of another kind of store")
		}
	}
	s.endpoints = append(s.endpoints, e)
	// The most particular comes first, so that eu.store.example is no bucket of store.example.
	slices.SortStableFunc(s.endpoints, func(a, b endpoint) int {
		if a.host != b.host {
			return byLength(a.host, b.host)
		}
		return byLength(a.path, b.path)
	})
	return nil
}

func byLength(a, b string) int {
	if len(a) != len(b) {
		return len(b) - len(a)
	}
	return strings.Compare(a, b)
}

// locate returns the store that a request goes to, and its path within that store.
func (s *Stores) locate(authority, path string) (at site, rest string, ok bool) {
	host, port := splitHost(authority)
	// The public names come first because they tell more, such as OCI's namespace.
	if at, ok = publicSite(host); ok {
		return at, strings.TrimPrefix(path, "/"), true
	}
	for _, e := range s.endpoints {
		rest, under := strings.CutPrefix(path, e.path)
		if port != e.port || !under || rest != "" && rest[0] != '/' {
			continue
		}
		at = site{scheme: e.scheme}
		if e.scheme == OCI {
			at.api = ociAPI
		}
		if host != e.host {
			if at.bucket, ok = strings.CutSuffix(host, "."+e.host); !ok {
				continue
			}
		}
		return at, strings.TrimPrefix(rest, "/"), true
	}
	return site{}, "", false
}

// Host returns the name in host[:port], in the one spelling under which it is counted.
func Host(authority string) string {
	host, _ := splitHost(authority)
	return host
}

// splitHost leaves out the default ports, as signers do.
func splitHost(authority string) (host, port string) {
	u := url.URL{Host: authority}
	if port = u.Port(); port == "80" || port == "443" {
		port = ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), port
}
