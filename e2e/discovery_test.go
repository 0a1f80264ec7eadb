package e2e

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/services"
)

var (
	memberA = discovery.Reducer{ID: "a", Address: "127.0.0.1:8471"}
	memberB = discovery.Reducer{ID: "b", Address: "[::1]:8472"}
)

// membership is a chroot of the shared ZooKeeper, and the log of all that a test connects to it.
type membership struct {
	*testing.T
	zookeeper *services.Service
	chroot    string
	timeout   time.Duration // of sessions; by default long enough that none expires

	mu  sync.Mutex
	log strings.Builder
}

func newMembership(t *testing.T) *membership {
	return &membership{T: t, zookeeper: sharedZooKeeper(t), chroot: "/discovery/" + rand.Text(), timeout: time.Minute}
}

func (m *membership) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Log(strings.TrimSpace(string(p)))
	return m.log.Write(p)
}

func (m *membership) logged(text string) (times int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Count(m.log.String(), text)
}

func (m *membership) awaitLog(text string, times int) {
	m.Helper()
	eventually(m, "the log line "+text, func() bool { return m.logged(text) >= times })
}

func (m *membership) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *membership) options() discovery.Options {
	return discovery.Options{Logger: slog.New(slog.NewTextHandler(m, nil)), SessionTimeout: m.timeout}
}

func (m *membership) watch(servers string) *discovery.Watcher {
	w, err := discovery.Watch(servers+m.chroot, m.options())
	m.check(err)
	m.Cleanup(w.Close)
	return w
}

func (m *membership) register(servers string, self discovery.Reducer) *discovery.Registration {
	m.Helper()
	r, err := discovery.Register(servers+m.chroot, self, m.options())
	m.check(err)
	m.Cleanup(r.Close)
	eventually(m, "the registration of "+self.ID, r.Registered)
	return r
}

func (m *membership) awaitList(w *discovery.Watcher, want ...discovery.Reducer) {
	m.Helper()
	eventually(m, fmt.Sprint("the list ", want), func() bool { return slices.Equal(w.Reducers(), want) })
}

// client is a plain connection, as an operator's or a stranger's would be.
func (m *membership) client() *zk.Conn {
	conn, _, err := zk.Connect([]string{m.zookeeper.Addr}, time.Minute,
		zk.WithLogger(slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)))
	m.check(err)
	m.Cleanup(conn.Close)
	return conn
}

func (m *membership) node(id string) string { return m.chroot + "/hicam/reducers/" + id }

func (m *membership) stat(id string) *zk.Stat {
	m.Helper()
	_, stat, err := m.client().Get(m.node(id))
	m.check(err)
	return stat
}

func listChanged(changed <-chan struct{}) bool {
	select {
	case <-changed:
		return true
	default:
		return false
	}
}

// zooKeeperLink is a way to ZooKeeper that a test can cut while the server runs on.
type zooKeeperLink struct {
	addr string
	cut  atomic.Bool
}

func (m *membership) link() *zooKeeperLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	m.check(err)
	l := &zooKeeperLink{addr: listener.Addr().String()}
	var wg sync.WaitGroup
	relay := func(to, from net.Conn) {
		defer func() { _ = to.Close() }()
		for buf := make([]byte, 4096); ; {
			n, err := from.Read(buf)
			if err != nil || l.cut.Load() {
				return
			}
			_, _ = to.Write(buf[:n]) // a broken side ends the relay that reads from it
		}
	}
	wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", m.zookeeper.Addr)
			if err != nil {
				_ = client.Close()
				continue
			}
			wg.Go(func() { relay(server, client) })
			wg.Go(func() { relay(client, server) })
		}
	})
	m.Cleanup(func() {
		_ = listener.Close()
		wg.Wait()
	})
	return l
}

func TestDiscoveryFollowsReducersComingAndGoing(t *testing.T) {
	m := newMembership(t)
	dead := m.link()
	dead.cut.Store(true)
	servers := dead.addr + "," + strings.Replace(m.zookeeper.Addr, "127.0.0.1", "localhost", 1)
	w := m.watch(servers) // before its chroot exists
	changed := w.Changed()

	b, a := m.register(servers, memberB), m.register(servers, memberA)
	m.awaitList(w, memberA, memberB)
	if !listChanged(changed) || listChanged(w.Changed()) {
		t.Error("Changed must be closed by a change, and only then")
	}
	if m.stat("a").EphemeralOwner == 0 {
		t.Error("the node is not ephemeral")
	}

	a.Close()
	if exists, _, err := m.client().Exists(m.node("a")); exists || err != nil || a.Registered() {
		t.Errorf("after Close: node exists %v, error %v, registered %v", exists, err, a.Registered())
	}
	m.awaitList(w, memberB)
	b.Close()
	m.awaitList(w)
}

func TestDiscoveryKeepsChrootsApart(t *testing.T) {
	one, other := newMembership(t), newMembership(t)
	other.chroot = ""
	one.register(one.zookeeper.Addr, memberA)
	other.register(other.zookeeper.Addr, memberB)
	one.awaitList(one.watch(one.zookeeper.Addr), memberA)
	other.awaitList(other.watch(other.zookeeper.Addr), memberB)
	other.stat("b") // at /hicam/reducers/b
}

func TestDiscoverySurvivesSessionExpiry(t *testing.T) {
	m := newMembership(t)
	outside := m.watch(m.zookeeper.Addr)
	m.timeout = 2 * time.Second
	link := m.link()
	a, w := m.register(link.addr, memberA), m.watch(link.addr)
	m.awaitList(w, memberA)
	m.awaitList(outside, memberA)
	session := m.stat("a").EphemeralOwner

	link.cut.Store(true)
	m.awaitList(outside) // ZooKeeper has expired the session
	eventually(t, "the reducer to know that it is cut off", func() bool { return !a.Registered() })
	link.cut.Store(false)

	m.register(m.zookeeper.Addr, memberB)
	m.awaitList(outside, memberA, memberB)
	m.awaitList(w, memberA, memberB)
	eventually(t, "the reducer to know that it is back", a.Registered)
	if m.stat("a").EphemeralOwner == session {
		t.Error("the session never expired")
	}
}

// The server grants less than the client asks for, so it tells of the expiry before the client would
// have given the session up.
func TestDiscoverySurvivesBeingToldOfExpiry(t *testing.T) {
	zookeeper, err := services.StartZooKeeper(t.Context(), t.TempDir(), "maxSessionTimeout=2000")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(zookeeper.Stop)
	m := &membership{T: t, zookeeper: zookeeper, timeout: time.Hour}
	link, outside := m.link(), m.watch(zookeeper.Addr)
	m.register(link.addr, memberA)
	m.awaitList(outside, memberA)

	link.cut.Store(true)
	m.awaitList(outside)
	link.cut.Store(false)
	m.awaitLog("session expired", 1)
	m.awaitList(outside, memberA)
}

func TestDiscoveryKeepsItsListThroughAnOutage(t *testing.T) {
	m := newMembership(t)
	m.timeout = 4 * time.Second
	a, w := m.register(m.zookeeper.Addr, memberA), m.watch(m.zookeeper.Addr)
	m.awaitList(w, memberA)
	changed := w.Changed()

	m.zookeeper.Stop()
	late := m.watch(m.zookeeper.Addr)
	m.awaitLog("out of reach", 3)
	if a.Registered() || listChanged(changed) {
		t.Errorf("during the outage: registered %v, list %v", a.Registered(), w.Reducers())
	}

	m.check(m.zookeeper.Start(t.Context()))
	eventually(t, "the reducer to be back", a.Registered)
	m.register(m.zookeeper.Addr, memberB)
	m.awaitList(w, memberA, memberB)
	m.awaitList(late, memberA, memberB)
}

func TestDiscoveryRecoversFromLostData(t *testing.T) {
	m := newMembership(t)
	m.timeout = 4 * time.Second
	link := m.link()
	a, w := m.register(link.addr, memberA), m.watch(m.zookeeper.Addr)
	m.awaitList(w, memberA)
	changed := w.Changed()

	m.check(m.zookeeper.Wipe())
	link.cut.Store(true)
	m.check(m.zookeeper.Start(t.Context()))
	m.awaitLog("ZooKeeper is back", 1)
	// The watcher's complaint about this node shows that it has read a list without reducers.
	client, path := m.client(), ""
	for name := range strings.SplitSeq(m.node("junk")[1:], "/") {
		path += "/" + name
		_, err := client.Create(path, nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
		m.check(err)
	}
	m.awaitLog("ignoring a node", 1)
	link.cut.Store(false)
	eventually(t, "the reducer to register anew", a.Registered)
	if listChanged(changed) {
		t.Error("the list changed although no reducer came or went")
	}

	m.register(m.zookeeper.Addr, memberB)
	m.awaitList(w, memberA, memberB)
}

func TestDiscoveryReplacesItsOwnOldNode(t *testing.T) {
	m := newMembership(t)
	link, w := m.link(), m.watch(m.zookeeper.Addr)
	killed := m.register(link.addr, memberA)
	m.awaitList(w, memberA)
	link.cut.Store(true)
	killed.Close() // unheard, so its node stays for a minute
	old, changed := m.stat("a"), w.Changed()

	restarted := m.register(m.zookeeper.Addr, memberA)
	now := m.stat("a")
	if now.EphemeralOwner == old.EphemeralOwner {
		t.Error("the node still belongs to the dead process")
	}
	if listChanged(changed) {
		t.Error("the watcher saw the restart")
	}
	restarted.Close()
	m.awaitList(w)
}

func TestDiscoveryDoesNotFightOverAnID(t *testing.T) {
	m := newMembership(t)
	w, first := m.watch(m.zookeeper.Addr), m.register(m.zookeeper.Addr, memberA)
	clone := discovery.Reducer{ID: memberA.ID, Address: "127.0.0.1:8473"}
	second := m.register(m.zookeeper.Addr, clone)
	m.awaitLog("another process has registered", 1)
	m.awaitList(w, clone)
	if first.Registered() || !second.Registered() {
		t.Errorf("registered: first %v, second %v", first.Registered(), second.Registered())
	}
	second.Close()
	m.awaitList(w, memberA)
}

func TestDiscoveryLeavesTheNodeOfALiveOwner(t *testing.T) {
	m := newMembership(t)
	w, first := m.watch(m.zookeeper.Addr), m.register(m.zookeeper.Addr, memberA)
	var dead atomic.Bool
	var asked atomic.Int32
	opts := m.options()
	opts.Alive = func(owner discovery.Reducer) bool {
		asked.Add(1)
		return owner == memberA && !dead.Load()
	}
	clone := discovery.Reducer{ID: memberA.ID, Address: "127.0.0.1:8473"}
	second, err := discovery.Register(m.zookeeper.Addr+m.chroot, clone, opts)
	m.check(err)
	defer second.Close()
	eventually(t, "the owner to be asked again", func() bool { return asked.Load() > 1 })
	if !first.Registered() || second.Registered() {
		t.Errorf("registered: first %v, second %v", first.Registered(), second.Registered())
	}
	dead.Store(true)
	m.awaitList(w, clone)
}

func TestDiscoveryWithstandsOtherWriters(t *testing.T) {
	m := newMembership(t)
	m.register(m.zookeeper.Addr, memberA)
	client := m.client()
	_, err := client.Create(m.node("0-junk"), []byte("{"), zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
	m.check(err)
	_, err = client.Create(m.node("0-secret"), nil, zk.FlagEphemeral, zk.DigestACL(zk.PermAll, "other", "secret"))
	m.check(err)
	w := m.watch(m.zookeeper.Addr)
	m.awaitList(w, memberA)
	m.awaitLog("ignoring a node", 2)

	m.check(client.Delete(m.node("a"), -1))
	_, err = client.Set(m.node("0-junk"), []byte(`{"id":"0-junk","address":"mended","port":1}`), -1)
	m.check(err)
	m.awaitLog("registered in ZooKeeper", 2)
	m.awaitList(w, discovery.Reducer{ID: "0-junk", Address: "mended:1"}, memberA)
}

func TestDiscoveryAndCuratorReadEachOther(t *testing.T) {
	m := newMembership(t)
	m.register(m.zookeeper.Addr, memberA)
	classpath, err := services.Classpath(t.Context(), "curator")
	m.check(err)
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-cp", compileJava(t, classpath, "testdata/CuratorPeer.java"),
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "CuratorPeer", m.zookeeper.Addr+m.chroot)
	java.Stderr = m
	stdin, err := java.StdinPipe()
	m.check(err)
	stdout, err := java.StdoutPipe()
	m.check(err)
	m.check(java.Start())
	defer func() {
		_ = stdin.Close()
		m.check(java.Wait())
	}()

	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "a 127.0.0.1 8471\n" {
		t.Fatalf("Curator found %q, %v", line, err)
	}
	m.awaitList(m.watch(m.zookeeper.Addr), memberA, discovery.Reducer{ID: "java", Address: "127.0.0.1:8479"})
}
