package server

import (
	"net"

	"github.com/hicam/hicam/internal/access"
)

func (s *server) openGuard(ip net.IP) (err error) {
	s.guard, err = access.Open(access.Options{
		Flags: s.opts.Access, IP: ip, Addresses: []string{s.opts.Listen, s.opts.Advertise},
		HasPeers: s.opts.Role != roleQuery && s.opts.Zookeeper != "", Backends: []access.Backend{s.opts.KafkaAccess, s.opts.ZooKeeperAccess},
		Logger: s.log, Metrics: s.registry,
	})
	return err
}
