package discovery

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// ensemble is a parsed ZooKeeper connection string.
type ensemble struct {
	servers []string // host:port, names unresolved
	dir     string   // the reducers' parent node, chroot included
}

// parseEnsemble reads "host:port,host:port[/chroot]". As in ZooKeeper's own client, the port
// defaults to 2181.
func parseEnsemble(text string) (ensemble, error) {
	fail := func(err error) (ensemble, error) {
		return ensemble{}, fmt.Errorf("ZooKeeper address %q: %w; write host:port,host:port[/chroot]", text, err)
	}
	if strings.Contains(text, "://") {
		return fail(errors.New("it takes no scheme"))
	}
	servers, chroot, _ := strings.Cut(strings.TrimSpace(text), "/")
	var e ensemble
	for server := range strings.SplitSeq(servers, ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, ":") || strings.HasSuffix(server, "]") {
			server += ":2181"
		}
		if _, _, err := splitAddress(server); err != nil {
			return fail(err)
		}
		e.servers = append(e.servers, server)
	}
	if chroot != "" {
		for name := range strings.SplitSeq(strings.TrimSuffix(chroot, "/"), "/") {
			if strings.Contains(name, ",") {
				return fail(errors.New("the chroot comes once, after the last server"))
			}
			if name == "" || name == "." || name == ".." || strings.ContainsFunc(name, refusedInPath) {
				return fail(fmt.Errorf("%q cannot be part of a chroot", name))
			}
			e.dir += "/" + name
		}
	}
	e.dir += "/hicam/" + serviceName
	return e, nil
}

// refusedInPath covers the characters that ZooKeeper does not allow in a node's name.
func refusedInPath(r rune) bool {
	return unicode.IsControl(r) || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,254}$`)

// splitAddress is strict about the host because callers put it into URLs.
func splitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	if host == "" {
		return "", 0, errors.New("a host is missing")
	}
	if ip, err := netip.ParseAddr(host); (err != nil || ip.Zone() != "") && !hostName.MatchString(host) {
		return "", 0, fmt.Errorf("%q is neither a host name nor an IP address", host)
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || number == 0 {
		return "", 0, fmt.Errorf("port %q is not between 1 and 65535", digits)
	}
	return host, int(number), nil
}
