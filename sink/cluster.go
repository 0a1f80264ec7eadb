package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/hicam/hicam/internal/handshake"
)

const (
	defaultTopicPrefix = "hicam"
	dialTimeout        = 5 * time.Second
	requestTimeout     = 30 * time.Second
)

var (
	allTopics = []Topic{Metrics, Sets, Distinct}
	// Kafka allows 249 characters in a topic's name.
	validPrefix = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,240}$`)
)

// cluster is the way to Kafka that the sink and the reader share. Requests may
// run at once, but not alongside reset.
type cluster struct {
	addr        net.Addr
	prefix      string
	metadataTTL time.Duration
	security    Security
	login       sasl.Mechanism

	client     *kafka.Client
	transport  *kafka.Transport
	disconnect context.CancelFunc
}

func newCluster(brokers []string, prefix string, security Security, metadataTTL time.Duration) (*cluster, error) {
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
	c := &cluster{addr: kafka.TCP(addrs...), prefix: prefix, metadataTTL: metadataTTL, security: security, login: login}
	c.reset()
	return c, nil
}

func (c *cluster) name(t Topic) string { return c.prefix + "." + string(t) }

func (c *cluster) names(topics []Topic) []string {
	names := make([]string, len(topics))
	for i, t := range topics {
		names[i] = c.name(t)
	}
	return names
}

// reset closes every connection and forgets the metadata; the next request
// dials anew. kafka-go by itself would serve stale leaders until their time is
// up, and leave a request running after its context has ended.
func (c *cluster) reset() {
	if c.transport != nil {
		c.disconnect()
		c.transport.CloseIdleConnections()
	}
	life, cancel := context.WithCancel(context.Background())
	c.disconnect = cancel
	c.transport = &kafka.Transport{
		ClientID:       "hicam",
		Context:        life,
		DialTimeout:    dialTimeout,
		IdleTimeout:    5 * time.Minute,
		MetadataTTL:    c.metadataTTL,
		MetadataTopics: append(c.names(allTopics), c.name(Progress)),
		SASL:           c.login,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialFor(ctx, life, network, address)
			if err != nil || c.security.TLS == nil {
				return conn, err
			}
			// The transport's own TLS would keep one configuration through a rotation.
			return handshake.Client(ctx, conn, address, c.security.TLS())
		},
	}
	c.client = &kafka.Client{Addr: c.addr, Transport: c.transport, Timeout: requestTimeout}
}

// dialFor makes a connection that closes when life ends.
func dialFor(ctx, life context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(life, cancel)()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return boundConn{conn, context.AfterFunc(life, func() { _ = conn.Close() })}, nil
}

type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// metadata describes the topics, in the order given. It never creates one.
func (c *cluster) metadata(ctx context.Context, topics []Topic) (*kafka.MetadataResponse, error) {
	res, err := c.client.Metadata(ctx, &kafka.MetadataRequest{Topics: c.names(topics)})
	if err != nil {
		return nil, fmt.Errorf("reach Kafka at %s: %w", c.addr, c.security.explain(err))
	}
	return res, nil
}

// markDenied makes an error wrap ErrDenied too, if Kafka's ACLs caused it.
func markDenied(err error) error {
	if errors.Is(err, kafka.TopicAuthorizationFailed) || errors.Is(err, kafka.ClusterAuthorizationFailed) {
		return fmt.Errorf("%w: %w", ErrDenied, err)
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
