// Package access decides who may speak to a server, and gives the server and the
// commands the means to prove who they are: TLS, client certificates, bearer
// tokens and a browser's session.
//
// Secrets come from files, which one goroutine reads again and again. A request
// sees only atomic pointers.
package access

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// Flags are those of hicam serve.
type Flags struct {
	TLSCert        string `name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain, and present it to peers."`
	TLSKey         string `name:"tls-key" placeholder:"FILE" help:"The certificate's private key."`
	TLSCA          string `name:"tls-ca" placeholder:"FILE" help:"Authorities that peers' certificates are checked against. By default, the system's."`
	TLSClientCA    string `name:"tls-client-ca" placeholder:"FILE" help:"Require a client certificate from one of these authorities, on every route but the probes."`
	SendTokens     string `placeholder:"FILE" help:"Bearer tokens that may send, one a line."`
	ReadTokens     string `placeholder:"FILE" help:"Bearer tokens that may read, and sign in to the dashboard."`
	PeerTokens     string `placeholder:"FILE" help:"Bearer tokens of reducers and operators. A reducer presents the first."`
	AllowAnonymous bool   `help:"Without tokens, listen beyond loopback and answer to any host name. Beside token files: let anyone send or read, if that has no file."`

	AllowPlainPeers bool `help:"With --tls-cert, still send batches and the peer token to reducers without TLS, while a cluster turns it on."`
}

// Options say where a guard stands.
type Options struct {
	Flags
	// IP is the one listened on; nil means all.
	IP net.IP
	// Addresses are those that the operator gave the server, as host:port.
	Addresses []string
	// HasPeers is set for a reducer in a cluster.
	HasPeers bool
	Backends []Backend
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
}

// ErrExposed refuses a server that anyone on the network could use.
var ErrExposed = errors.New("--listen is beyond loopback, where anyone could send and read")

// A Guard holds a server's secrets, and keeps them up with their files.
type Guard struct {
	opts    Options
	open    Role // what needs no token
	closed  Role // what needs a token, and has no file of them
	tokens  map[Role]*atomic.Pointer[[]token]
	denials *denials

	material  material // only the goroutine that reloads touches it
	trust     atomic.Pointer[trust]
	transport atomic.Pointer[http.Transport]

	sources  []*source
	failures prometheus.Counter
	stop     context.CancelFunc
	watching sync.WaitGroup
}

// Open reads the files, and follows them until Close.
func Open(opts Options) (*Guard, error) {
	g, err := load(opts)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	if g.stop = stop; len(g.sources) > 0 {
		g.watching.Go(func() { g.watch(ctx) })
	}
	return g, nil
}

// Close stops following the files, and drops idle connections to peers.
func (g *Guard) Close() {
	g.stop()
	g.watching.Wait()
	g.transport.Load().CloseIdleConnections()
}

func load(opts Options) (*Guard, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	g := &Guard{opts: opts, tokens: map[Role]*atomic.Pointer[[]token]{}, denials: newDenials(opts.Logger, opts.Metrics)}
	g.failures = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "hicam_secret_reload_failures_total",
		Help: "Looks at a changed certificate, key, token or password file that could not be used. It rises until the file is mended.",
	})
	opts.Metrics.MustRegister(g.failures)
	g.followTokens(Send, opts.SendTokens)
	g.followTokens(Read, opts.ReadTokens)
	g.followTokens(Peer, opts.PeerTokens)
	g.followTLS()
	for _, backend := range opts.Backends {
		g.followBackend(backend)
	}
	for _, s := range g.sources {
		if err := s.load(); err != nil {
			return nil, err
		}
	}
	g.announce()
	return g, nil
}

func (f Flags) hasTokens() bool { return f.SendTokens+f.ReadTokens+f.PeerTokens != "" }

func (o Options) check() error {
	switch {
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return errHalfAPair
	case o.TLSClientCA != "" && o.TLSCert == "":
		return errors.New("--tls-client-ca needs --tls-cert and --tls-key, since only HTTPS carries a client's certificate")
	case !o.hasTokens() && !o.AllowAnonymous && !o.IP.IsLoopback():
		return fmt.Errorf("%w; give --send-tokens, --read-tokens and --peer-tokens, or else --allow-anonymous", ErrExposed)
	case o.hasTokens() && o.HasPeers && o.PeerTokens == "":
		return errors.New("a reducer with --zookeeper and tokens needs --peer-tokens, or it could not hand batches to other reducers")
	}
	return nil
}

func (g *Guard) followTokens(role Role, path string) {
	list := new(atomic.Pointer[[]token])
	list.Store(new([]token))
	g.tokens[role] = list
	switch {
	case path != "":
		started := false
		g.follow(func(texts []string) error {
			tokens, err := parseTokens(texts[0])
			switch {
			case err != nil:
				return fmt.Errorf("%s: %w", role.flag(), err)
			case len(tokens) == 0 && !started:
				return fmt.Errorf("%s: %w", role.flag(), errNoToken)
			case len(tokens) == 0: // taking out the last token must revoke it like any other
				g.opts.Logger.Warn("the file has no token left, so nobody has this role", "flag", role.flag())
			}
			started = true
			list.Store(&tokens)
			return nil
		}, file{role.flag(), path})
	// A hand-off is a way to send, and a profile a way to read: open to all, they would undo the other tokens.
	case !g.opts.hasTokens() || g.opts.AllowAnonymous && role != Peer:
		g.open |= role
	default:
		g.closed |= role
	}
}

// Secure reports whether the server speaks TLS.
func (g *Guard) Secure() bool { return g.opts.TLSCert != "" }

// Listener returns inner, with TLS if there is a certificate.
func (g *Guard) Listener(inner net.Listener) net.Listener {
	if !g.Secure() {
		return inner
	}
	return tls.NewListener(inner, &tls.Config{
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return g.trust.Load().serving, nil },
	})
}
