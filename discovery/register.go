package discovery

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

// loginsEvery is how soon a rotation is noticed.
const loginsEvery = 2 * time.Second

// Registration keeps a reducer listed in ZooKeeper.
type Registration struct {
	keeper           keeper
	path             string
	serving, leaving []byte // the node's data, before and after SetDraining
	draining         atomic.Bool
	owner            atomic.Pointer[session] // the session that holds the node, if ours does

	// These outlive a session, and are used by one at a time.
	exposed   bool        // strangers may have written to the list, and it has not been swept since
	protected dirIdentity // the list as last protected; zero before the first time
}

// Register lists self at zookeeper, "host:port,host:port[/chroot]", and lists it again after an
// expired session, an outage or a loss of ZooKeeper's data. It returns at once, and fails only if an
// argument is malformed.
//
// A node with the same id is replaced, as it is normally left from before a restart, unless
// [Options.Alive] says otherwise. A process that is displaced logs an error and waits for the other to go.
func Register(zookeeper string, self Reducer, opts Options) (*Registration, error) {
	e, err := parseEnsemble(zookeeper)
	if err != nil {
		return nil, err
	}
	r := &Registration{path: e.dir + "/" + self.ID}
	now := time.Now()
	if r.serving, err = encodeNode(self, now); err != nil {
		return nil, err
	}
	self.Draining = true
	if r.leaving, err = encodeNode(self, now); err != nil {
		return nil, err
	}
	r.keeper = keeper{ensemble: e, Options: opts.withDefaults(), begin: func(s *session) func() error {
		return (&claim{Registration: r, session: s}).reconcile
	}}
	if opts.Logins != nil {
		r.keeper.every = loginsEvery
	}
	r.keeper.start()
	return r, nil
}

// Registered reports whether ZooKeeper is in reach and lists this process.
func (r *Registration) Registered() bool {
	s := r.owner.Load()
	return s != nil && s.live()
}

// SetDraining marks the reducer as leaving, in this session and all later ones. It returns at once;
// a [Watcher] shows when ZooKeeper has it.
func (r *Registration) SetDraining() {
	r.draining.Store(true)
	signal(r.keeper.poke)
}

func (r *Registration) data() []byte {
	if r.draining.Load() {
		return r.leaving
	}
	return r.serving
}

// Close removes the node, and returns within about a second. If ZooKeeper is away, the node goes
// when its session times out. Close may be called more than once.
func (r *Registration) Close() {
	r.keeper.stop()
	r.owner.Store(nil)
}

// claim is one session's hold on the node.
type claim struct {
	*Registration
	session *session
	watch   watch
	written []byte   // what this session last wrote to the node
	applied []zk.ACL // what the node and its parents were given since it was made
	rival   int64    // the last other owner that was logged
	held    bool     // the node has been this session's, so any other owner came later and is alive
}

func (c *claim) reconcile() error {
	logins := c.keeper.Logins()
	if err := c.session.logIn(logins); err != nil {
		return err
	}
	exists, stat, err := c.look()
	if err != nil {
		return fmt.Errorf("read %s: %w", c.path, err)
	}
	data, acl := c.data(), aclFor(logins)
	if exists && stat.EphemeralOwner == c.session.SessionID() {
		c.held = true
		if len(logins) > 0 && !slices.Equal(acl, c.applied) {
			if err := c.protect(acl); err != nil {
				return err
			}
			c.applied = acl
		}
		if !bytes.Equal(data, c.written) {
			if _, err := c.session.Set(c.path, data, stat.Version); err != nil {
				return fmt.Errorf("write %s: %w", c.path, err)
			}
			c.written = data
		}
		if c.owner.Swap(c.session) != c.session {
			c.keeper.Logger.Info("registered in ZooKeeper", "node", c.path)
		}
		return nil
	}
	c.owner.Store(nil)
	c.written, c.applied = data, nil
	alive, err := c.ownerAlive(exists)
	if err != nil {
		return fmt.Errorf("read %s: %w", c.path, err)
	}
	switch {
	case !exists:
		err = c.create(c.path, data, zk.FlagEphemeral, acl)
	case c.held || alive:
		if stat.EphemeralOwner != c.rival {
			c.rival = stat.EphemeralOwner
			c.keeper.Logger.Error("another process has registered this reducer's id; was its data directory copied?", "node", c.path)
		}
		if c.keeper.Alive != nil {
			return errTaken
		}
	default:
		// One transaction, so that no watcher sees the reducer leave.
		_, err = c.session.Multi(
			&zk.DeleteRequest{Path: c.path, Version: stat.Version},
			&zk.CreateRequest{Path: c.path, Data: data, Acl: acl, Flags: zk.FlagEphemeral})
	}
	if errors.Is(err, zk.ErrNoAuth) {
		err = fmt.Errorf("its parent's ACL wants a user and password that this reducer does not have: %w", err)
	}
	if err != nil {
		return fmt.Errorf("create %s: %w", c.path, err)
	}
	return nil // a write fires the watch, and the next round checks the owner
}

// errTaken makes the keeper try again, and so ask Alive again.
var errTaken = errors.New("another process holds this reducer's node")

// ownerAlive asks Options.Alive about a node that is not this session's.
func (c *claim) ownerAlive(exists bool) (bool, error) {
	if !exists || c.keeper.Alive == nil {
		return false, nil
	}
	data, _, err := c.session.Get(c.path)
	if err != nil {
		return false, err
	}
	owner, err := decodeNode(path.Base(c.path), data)
	return err == nil && c.keeper.Alive(owner), nil
}

// look reads the node's state and leaves one watch on it.
func (c *claim) look() (bool, *zk.Stat, error) {
	if !c.watch.spent() {
		return c.session.Exists(c.path)
	}
	exists, stat, events, err := c.session.ExistsW(c.path)
	if err == nil {
		c.watch = c.session.follow(events)
	}
	return exists, stat, err
}

// create makes only the parents that are missing, so it needs no rights above the chroot. The chroot
// itself may be shared with others, and is left open.
func (c *claim) create(node string, data []byte, flags int32, acl []zk.ACL) error {
	if len(node) < len(path.Dir(c.keeper.dir)) {
		acl = openACL
	}
	_, err := c.session.Create(node, data, flags, acl)
	if errors.Is(err, zk.ErrNoNode) {
		if err := c.create(path.Dir(node), nil, zk.FlagPersistent, acl); err != nil {
			return err
		}
		_, err = c.session.Create(node, data, flags, acl)
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}
