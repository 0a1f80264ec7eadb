package access

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// ownHost guards a server whose only protection is that it listens on loopback. A web page can
// point its own name there (DNS rebinding), and the browser then lets it send and read as it likes.
// Such a request still carries the page's name as its Host. That name has a dot, as all do that can be
// registered, unlike localhost and what a proxy calls its upstream.
func (g *Guard) ownHost(next http.Handler) http.Handler {
	if g.opts.hasTokens() || g.opts.AllowAnonymous {
		return next
	}
	var names []string
	for _, address := range g.opts.Addresses {
		names = append(names, hostName(address))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		name := hostName(req.Host)
		if _, err := netip.ParseAddr(name); err == nil || !strings.Contains(name, ".") || slices.Contains(names, name) {
			next.ServeHTTP(w, req)
			return
		}
		g.denials.note(unknownHost, "host", fmt.Sprintf("%.80s", name), "from", req.RemoteAddr)
		turnAway(w, req, http.StatusForbidden, fmt.Sprintf(
			"without tokens, this server answers only to an IP address, a name without a dot and the name in --advertise or --listen, so that no web page can reach it; "+
				"to use the name %.80q, give the server tokens or --allow-anonymous", name))
	})
}

func hostName(address string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: address}).Hostname(), "."))
}
