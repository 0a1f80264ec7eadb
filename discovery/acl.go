package discovery

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/go-zookeeper/zk"
)

var openACL = zk.WorldACL(zk.PermAll)

// aclFor lets anyone read, and only the logins write. ZooKeeper's "auth" scheme would be shorter, but
// it also admits whoever has the same TLS certificate, which clients may share.
func aclFor(logins []Login) []zk.ACL {
	if len(logins) == 0 {
		return openACL
	}
	acl := zk.WorldACL(zk.PermRead)
	for _, l := range logins {
		if entry := zk.DigestACL(zk.PermAll, l.User, l.Password)[0]; !slices.Contains(acl, entry) {
			acl = append(acl, entry)
		}
	}
	return acl
}

// logIn presents those that are new to the session. The library repeats them after a reconnection.
func (s *session) logIn(logins []Login) error {
	for _, l := range logins {
		if !slices.Contains(s.logins, l) {
			if err := s.AddAuth("digest", []byte(l.User+":"+l.Password)); err != nil {
				return fmt.Errorf("log in: %w", err)
			}
			s.logins = append(s.logins, l)
		}
	}
	return nil
}

// ours reports whether a node was protected by someone who knew one of the session's passwords.
// ZooKeeper hides an ACL's digests from all who may not change it.
func (s *session) ours(acl []zk.ACL) bool {
	mine := aclFor(s.logins)
	return slices.ContainsFunc(acl, func(e zk.ACL) bool { return e.Scheme == "digest" && slices.Contains(mine, e) }) &&
		!slices.ContainsFunc(acl, func(e zk.ACL) bool { return e.Scheme == "world" && e.Perms != zk.PermRead })
}

// protect gives acl to the reducer's node and its two parents. ACLs are not inherited: a parent's
// decides who creates and deletes its children, and a node with children cannot be deleted, so
// nothing above /hicam matters.
//
// It runs once for each node that the claim makes and each change of the logins, so reducers whose
// logins differ during a rotation do not fight, and the last to get the new ones settles it.
func (c *claim) protect(acl []zk.ACL) error {
	dir := c.keeper.dir
	var list dirIdentity
	for _, node := range []string{path.Dir(dir), dir, c.path} {
		was, stat, err := c.session.GetACL(node)
		if err == nil && node == dir {
			list = dirIdentity{stat.Czxid, stat.Ctime}
			c.exposed = c.exposed || !c.session.ours(was) || c.protectedBefore() && list != c.protected
		}
		if err == nil && !slices.Equal(was, acl) {
			_, err = c.session.SetACL(node, acl, -1)
		}
		if errors.Is(err, zk.ErrNoAuth) {
			c.keeper.Logger.Warn("someone else controls this node's ACL; check that it keeps strangers from writing", "node", node)
			c.exposed = c.exposed && node != dir
		} else if err != nil {
			return fmt.Errorf("protect %s: %w", node, err)
		}
	}
	if c.exposed {
		if err := c.sweep(); err != nil {
			return fmt.Errorf("check the nodes in %s: %w", dir, err)
		}
		c.keeper.Logger.Info("changing the list of reducers now needs a password", "node", dir)
	}
	c.exposed, c.protected = false, list
	return nil
}

func (r *Registration) protectedBefore() bool { return r.protected != dirIdentity{} }

// sweep deals with what was put among the reducers while anyone could. If the list has been
// protected before, ZooKeeper has lost its data, and every true reducer has a password. If not, a
// live session's node is probably a reducer that is yet to be given one.
func (c *claim) sweep() error {
	names, _, err := c.session.Children(c.keeper.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		node := c.keeper.dir + "/" + name
		acl, stat, err := c.session.GetACL(node)
		switch {
		case err == nil && c.session.ours(acl), errors.Is(err, zk.ErrNoNode), errors.Is(err, zk.ErrInvalidPath):
			continue
		case err != nil && !errors.Is(err, zk.ErrNoAuth):
			return err
		case err == nil && stat.EphemeralOwner != 0 && !c.protectedBefore():
			c.keeper.Logger.Warn("a node among the reducers was made without the password; if it is a reducer, restart it with one", "node", node)
			continue
		}
		switch err := c.session.Delete(node, -1); {
		case err == nil:
			c.keeper.Logger.Warn("removed a node that was put among the reducers without the password", "node", node)
		case errors.Is(err, zk.ErrNotEmpty):
			c.keeper.Logger.Error("a node that was put among the reducers without the password has children; delete it by hand", "node", node)
		case !errors.Is(err, zk.ErrNoNode):
			return err
		}
	}
	return nil
}
