package backends

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/secret"
)

// ZooKeeper is the flags that say how to reach ZooKeeper.
type ZooKeeper struct {
	SessionTimeout time.Duration `name:"zookeeper-session-timeout" default:"10s" help:"How long a killed reducer stays listed; ZooKeeper narrows it, by default to between 4s and 40s."`
	TLS            bool          `name:"zookeeper-tls" help:"Reach ZooKeeper over TLS. --zookeeper-ca and --zookeeper-cert imply it."`
	CA             string        `name:"zookeeper-ca" placeholder:"FILE" help:"CA certificates that verify ZooKeeper. By default, the system's."`
	Cert           string        `name:"zookeeper-cert" placeholder:"FILE" help:"Client certificate for ZooKeeper."`
	Key            string        `name:"zookeeper-key" placeholder:"FILE" help:"Key of --zookeeper-cert."`
	AuthFile       string        `name:"zookeeper-auth-file" placeholder:"FILE" help:"File of user:password, one a line. Only those who have one can then change the list of reducers."`
}

// Secured reports whether any flag asks for TLS or a password.
func (z ZooKeeper) Secured() bool { return z != ZooKeeper{SessionTimeout: z.SessionTimeout} }

// Files returns the paths of the secrets, by flag.
func (z ZooKeeper) Files() map[string]string {
	return map[string]string{"--zookeeper-ca": z.CA, "--zookeeper-cert": z.Cert, "--zookeeper-key": z.Key, "--zookeeper-auth-file": z.AuthFile}
}

// Check fails if the files cannot be used as they are now.
func (z ZooKeeper) Check() error { return z.Apply(&discovery.Options{}) }

// Apply sets in opts what the flags say. It reads the files, and again whenever they have changed.
func (z ZooKeeper) Apply(opts *discovery.Options) (err error) {
	if z.SessionTimeout != 0 && z.SessionTimeout < time.Second {
		return errors.New("--zookeeper-session-timeout must be at least 1s")
	}
	opts.SessionTimeout = z.SessionTimeout
	if opts.TLS, err = clientTLS("--zookeeper", z.TLS, z.CA, z.Cert, z.Key, opts.Logger); err != nil || z.AuthFile == "" {
		return err
	}
	logins, err := secret.Watch(z.readLogins, reloadFailed(opts.Logger), z.AuthFile)
	if err != nil {
		return err
	}
	opts.Logins = logins.Get
	return nil
}

func (z ZooKeeper) readLogins() ([]discovery.Login, error) {
	lines, err := secret.Lines("--zookeeper-auth-file", z.AuthFile)
	if err != nil {
		return nil, err
	}
	var logins []discovery.Login
	for _, line := range lines {
		if strings.HasPrefix(line, "#") { // else "# rotated: May" would be a password that anyone can guess
			continue
		}
		user, password, _ := strings.Cut(line, ":")
		if user == "" || password == "" || strings.ContainsAny(user, " \t\"'") || strings.TrimSpace(password) != password {
			return nil, fmt.Errorf("--zookeeper-auth-file: entry %d is not user:password, without quotes or spaces around the colon", len(logins)+1)
		}
		logins = append(logins, discovery.Login{User: user, Password: password})
	}
	if len(logins) == 0 {
		return nil, errors.New("--zookeeper-auth-file: the file holds only comments")
	}
	return logins, nil
}
