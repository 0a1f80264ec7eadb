package discovery

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"time"
)

const (
	serviceName = "reducers"
	nodeVersion = 1
)

// instance is Curator's ServiceInstance. Curator needs a Java class for any payload but ignores
// unknown fields, so what is ours goes at the top level.
type instance struct {
	Name         string `json:"name"`
	ID           string `json:"id"`
	Address      string `json:"address"`
	Port         *int   `json:"port"`
	SSLPort      *int   `json:"sslPort"`
	Payload      any    `json:"payload"`
	RegisteredAt int64  `json:"registrationTimeUTC"`
	ServiceType  string `json:"serviceType"`
	URISpec      any    `json:"uriSpec"`
	Enabled      *bool  `json:"enabled,omitempty"` // Curator passes over an instance that says false
	Version      int    `json:"v"`                 // absent from nodes that Curator wrote
}

// An id is safe as a node's name, in a header and in a log line.
var idPattern = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,128}$`)

func (r Reducer) validate() (host string, port int, err error) {
	if !idPattern.MatchString(r.ID) || r.ID == "." || r.ID == ".." {
		return "", 0, fmt.Errorf("reducer id %q: use 1 to 128 ASCII letters, digits and -_.: (not dots alone)", r.ID)
	}
	host, port, err = splitAddress(r.Address)
	if err != nil {
		return "", 0, fmt.Errorf("reducer address %q: %w; give the host:port that others dial", r.Address, err)
	}
	if net.ParseIP(host).IsUnspecified() {
		return "", 0, fmt.Errorf("reducer address %q names no machine; give the host:port that others dial", r.Address)
	}
	return host, port, nil
}

func encodeNode(r Reducer, now time.Time) ([]byte, error) {
	host, port, err := r.validate()
	if err != nil {
		return nil, err
	}
	in := instance{
		Name: serviceName, ID: r.ID, Address: host, Port: &port,
		RegisteredAt: now.UnixMilli(), ServiceType: "DYNAMIC", Version: nodeVersion,
	}
	if r.TLS {
		in.Port, in.SSLPort = nil, &port
	}
	if r.Draining {
		in.Enabled = new(bool)
	}
	return json.Marshal(in)
}

// decodeNode holds a node to its name, as Curator does, so that no id is listed twice.
func decodeNode(name string, data []byte) (Reducer, error) {
	var in instance
	if err := json.Unmarshal(data, &in); err != nil {
		return Reducer{}, fmt.Errorf("not Curator's service-discovery JSON: %w", err)
	}
	if in.Version > nodeVersion {
		return Reducer{}, fmt.Errorf("version %d is newer than this program reads (%d)", in.Version, nodeVersion)
	}
	if in.ID != name {
		return Reducer{}, fmt.Errorf("id %.128q differs from the node's name", in.ID)
	}
	port := cmp.Or(in.SSLPort, in.Port, new(int))
	r := Reducer{
		ID: in.ID, Address: net.JoinHostPort(in.Address, strconv.Itoa(*port)),
		TLS: in.SSLPort != nil, Draining: in.Enabled != nil && !*in.Enabled,
	}
	if _, _, err := r.validate(); err != nil {
		return Reducer{}, err
	}
	return r, nil
}
