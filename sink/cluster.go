package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/hicam/hicam/internal/handshake"
)

const (
	defaultTopicPrefix = "hicam"
	dialTimeout        = 5 * time.Second
	// requestTimeout is how long a broker may take over a request. franz-go allows 10 s more for
	// the network.
	requestTimeout = 10 * time.Second
)

var (
	allTopics = []Topic{Metrics, Sets, Distinct}
	// Kafka allows 249 characters in a topic's name.
	validPrefix = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,240}$`)
)

// cluster is the way to Kafka that the sink and the reader share.
//
// franz-go makes the connections, logs in, agrees on versions and obeys quotas. Which broker gets
// a request is decided here, because franz-go's own choice may fall on a frozen or stale one.
// It is safe for concurrent use.
type cluster struct {
	seeds    []string
	prefix   string
	security Security
	options  []kgo.Opt

	mu      sync.Mutex
	clients map[connection]*kgo.Client
}

// connection names one of the connections to a broker. Each serves its requests in turn, so those
// that can wait long, for records, replicas or a quota, have slots of their own.
type connection struct {
	addr string
	slot int
}

const (
	controlSlot = iota
	fetchSlot
	firstProduceSlot
)

func newCluster(brokers []string, prefix string, security Security) (*cluster, error) {
	if len(brokers) == 0 {
		return nil, errors.New("no Kafka brokers are given")
	}
	addrs := make([]string, len(brokers))
	for i, b := range brokers {
		addrs[i] = strings.TrimSpace(b)
		host, port, err := net.SplitHostPort(addrs[i])
		n, portErr := strconv.ParseUint(port, 10, 16)
		if err != nil || portErr != nil || n == 0 || host == "" || strings.ContainsAny(host, ",/ ") {
			return nil, fmt.Errorf("the Kafka broker %q is not of the form host:port", b)
		}
	}
	prefix = cmp.Or(prefix, defaultTopicPrefix)
	if !validPrefix.MatchString(prefix) {
		return nil, fmt.Errorf("topic prefix %q must be at most 240 ASCII letters, digits, dots, dashes and underscores", prefix)
	}
	login, err := security.mechanism()
	if err != nil {
		return nil, err
	}
	c := &cluster{seeds: addrs, prefix: prefix, security: security, clients: map[connection]*kgo.Client{}}
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 12) // the last that takes a topic's name
	c.options = []kgo.Opt{
		kgo.ClientID("hicam"), kgo.Dialer(c.dial), kgo.MaxVersions(versions),
		kgo.ConnIdleTimeout(5 * time.Minute), kgo.DisableClientMetrics(),
	}
	if login != nil {
		c.options = append(c.options, kgo.SASL(login))
	}
	return c, nil
}

func (c *cluster) String() string { return "Kafka at " + strings.Join(c.seeds, ",") }

func (c *cluster) name(t Topic) string { return c.prefix + "." + string(t) }

func (c *cluster) names(topics []Topic) []string {
	names := make([]string, len(topics))
	for i, t := range topics {
		names[i] = c.name(t)
	}
	return names
}

// dial asks for the TLS configuration each time, so that certificates can be rotated.
func (c *cluster) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil || c.security.TLS == nil {
		return conn, err
	}
	return handshake.Client(ctx, conn, address, c.security.TLS())
}

// errRequestFailed marks a failure of a broker or its connection, as opposed to a broker's refusal.
var errRequestFailed = errors.New("the request failed")

// request sends one request to one broker, once. R is the type of its response.
func request[R kmsg.Response](ctx context.Context, c *cluster, to connection, req kmsg.Request) (R, error) {
	var none R
	client, err := c.client(to)
	if err != nil {
		return none, err
	}
	res, err := client.SeedBrokers()[0].Request(ctx, req)
	if err != nil {
		return none, fmt.Errorf("broker %s: %w: %w", to.addr, errRequestFailed, c.security.explain(err))
	}
	return res.(R), nil
}

func (c *cluster) client(to connection) (*kgo.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clients[to] == nil {
		client, err := kgo.NewClient(append(slices.Clone(c.options), kgo.SeedBrokers(to.addr))...)
		if err != nil {
			return nil, err
		}
		c.clients[to] = client
	}
	return c.clients[to], nil
}

// disconnect closes the connections to all brokers but some. A later request dials anew.
func (c *cluster) disconnect(except ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for to, client := range c.clients {
		if !slices.Contains(except, to.addr) {
			client.Close()
			delete(c.clients, to)
		}
	}
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// leaderUnsettled reports whether an error is one that a new topic or a leader's move causes for a moment.
func leaderUnsettled(err error) bool {
	return isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID, kerr.LeaderNotAvailable,
		kerr.NotLeaderForPartition, kerr.FencedLeaderEpoch, kerr.UnknownLeaderEpoch, kerr.OffsetNotAvailable)
}

// passing reports whether an error is one that ends with a failover.
func passing(err error) bool { return leaderUnsettled(err) || errors.Is(err, errRequestFailed) }

// markDenied makes an error wrap ErrDenied too, if Kafka's ACLs caused it.
func markDenied(err error) error {
	if isAny(err, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed) {
		return fmt.Errorf("%w: %w", ErrDenied, err)
	}
	return err
}

// brokerError is the error that a response's code and message stand for, or nil.
func brokerError(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err != nil && message != nil {
		return fmt.Errorf("%w (%s)", err, *message)
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
