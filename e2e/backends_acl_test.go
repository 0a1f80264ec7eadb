package e2e

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/hicam/hicam/discovery"
)

// keyring is the passwords that one reducer has at the moment.
type keyring struct {
	logins atomic.Pointer[[]discovery.Login]
}

func (k *keyring) set(passwords ...string) {
	var logins []discovery.Login
	for _, p := range passwords {
		logins = append(logins, discovery.Login{User: "hicam", Password: p})
	}
	k.logins.Store(&logins)
}

// registerWith does not wait for the registration.
func (m *membership) registerWith(servers string, self discovery.Reducer, passwords ...string) (*discovery.Registration, *keyring) {
	k, opts := &keyring{}, m.options()
	k.set(passwords...)
	opts.Logins = func() []discovery.Login { return *k.logins.Load() }
	r, err := discovery.Register(servers+m.chroot, self, opts)
	m.check(err)
	m.Cleanup(r.Close)
	return r, k
}

// wantLocked tries each way to change the list, without the password.
func (m *membership) wantLocked(client *zk.Conn, id string) {
	m.Helper()
	open, base := zk.WorldACL(zk.PermAll), m.chroot+"/hicam"
	second := func(_ any, err error) error { return err }
	for what, err := range map[string]error{
		"register":              second(client.Create(m.node("stranger"), nil, zk.FlagEphemeral, open)),
		"rewrite":               second(client.Set(m.node(id), nil, -1)),
		"delete":                client.Delete(m.node(id), -1),
		"open the node":         second(client.SetACL(m.node(id), open, -1)),
		"open the list":         second(client.SetACL(base+"/reducers", open, -1)),
		"open its parent":       second(client.SetACL(base, open, -1)),
		"delete the whole list": client.Delete(base+"/reducers", -1),
	} {
		if !errors.Is(err, zk.ErrNoAuth) {
			m.Errorf("%s: got %v", what, err)
		}
	}
	acl, _, err := client.GetACL(m.node(id))
	if err != nil || slices.ContainsFunc(acl, func(e zk.ACL) bool { return e.Scheme == "digest" && e.ID != "hicam:x" }) {
		m.Errorf("a password's hash can be read: %v, %v", acl, err)
	}
}

func TestDiscoveryLocksAnOpenListAndRotatesItsPassword(t *testing.T) {
	m := newMembership(t)
	addr, stranger := m.zookeeper.Addr, m.client()
	w, unsecured := m.watch(addr), m.register(addr, memberB)
	_, err := stranger.Create(m.node("planted"), []byte(`{"id":"planted","address":"127.0.0.1","port":1}`), zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	m.check(err)
	m.awaitList(w, memberB, discovery.Reducer{ID: "planted", Address: "127.0.0.1:1"})

	a, keysA := m.registerWith(addr, memberA, "old")
	eventually(t, "a to register", a.Registered)
	m.wantLocked(stranger, "a")
	m.awaitList(w, memberA, memberB) // b is yet to be restarted with the password
	m.awaitLog("restart it with one", 1)
	unsecured.Close()
	b, keysB := m.registerWith(addr, memberB, "wrong")
	m.awaitLog("wants a user and password", 1)
	m.awaitList(w, memberA)
	keysB.set("old")
	eventually(t, "b to register", b.Registered)

	admin := m.client()
	m.check(admin.AddAuth("digest", []byte("hicam:new")))
	keysA.set("old", "new")
	keysB.set("old", "new")
	keysA.set("new")
	keysB.set("new")
	want := append(zk.WorldACL(zk.PermRead), zk.DigestACL(zk.PermAll, "hicam", "new")...)
	for _, node := range []string{m.chroot + "/hicam", m.chroot + "/hicam/reducers", m.node("a"), m.node("b")} {
		eventually(t, "the new password alone on "+node, func() bool {
			acl, _, _ := admin.GetACL(node)
			return slices.Equal(acl, want)
		})
	}
	m.check(stranger.AddAuth("digest", []byte("hicam:old")))
	m.wantLocked(stranger, "b")
	b.Close()
	b, _ = m.registerWith(addr, memberB, "new")
	eventually(t, "b to register with the new password", b.Registered)
	m.awaitList(w, memberA, memberB)
}

func TestDiscoveryKeepsDrainingAcrossSessions(t *testing.T) {
	m := newMembership(t)
	outside := m.watch(m.zookeeper.Addr)
	m.timeout = 2 * time.Second
	link := m.link()
	self := discovery.Reducer{ID: "a", Address: memberA.Address, TLS: true}
	a, _ := m.registerWith(link.addr, self, "secret")
	w := m.watch(link.addr)
	m.awaitList(outside, self)
	eventually(t, "a current list", w.Current)
	a.SetDraining()
	self.Draining = true
	m.awaitList(outside, self)

	link.cut.Store(true)
	m.awaitList(outside)
	eventually(t, "the list to be known as stale", func() bool { return !w.Current() })
	link.cut.Store(false)
	m.awaitList(outside, self)
	eventually(t, "a current list again", w.Current)
}
