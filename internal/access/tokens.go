package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A Role is what a token may do. Roles combine with |.
type Role uint8

// No role includes another.
const (
	Send Role = 1 << iota
	Read
	Peer

	Any = Send | Read | Peer
)

var roles = []Role{Send, Read, Peer}

func (r Role) String() string {
	var names []string
	for i, name := range []string{"send", "read", "peer"} {
		if r&roles[i] != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

func (r Role) flag() string { return "--" + r.String() + "-tokens" }

type token struct {
	text string
	// Digests are what is compared, so that the time taken tells nothing of a token's length either.
	digest [sha256.Size]byte
}

// The least length also keeps a heading, such as "tokens", from becoming one.
const minTokenLength, maxTokenLength = 16, 4096

var (
	errNoToken = errors.New("the file holds no token; make one with: openssl rand -hex 32")

	bearerSyntax = regexp.MustCompile(`^[A-Za-z0-9._~+/-]+=*$`) // RFC 6750's
	comment      = regexp.MustCompile(`(^|[\s\pZ])#.*`)
)

// parseTokens refuses a file with any doubtful line, since a guess would let someone in.
func parseTokens(text string) (tokens []token, err error) {
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		switch {
		case line == "":
			continue
		case !bearerSyntax.MatchString(line) || strings.Trim(line, "-._~+/=") == "":
			return nil, fmt.Errorf("line %d is not one token of letters, digits and -._~+/; write it alone, without quotes, and put # before a comment", i+1)
		case len(line) < minTokenLength || len(line) > maxTokenLength:
			return nil, fmt.Errorf("line %d: a token has %d to %d characters; make one with: openssl rand -hex 32", i+1, minTokenLength, maxTokenLength)
		}
		tokens = append(tokens, token{line, sha256.Sum256([]byte(line))})
	}
	return tokens, nil
}

// rolesOf returns those whose files have this token.
func (g *Guard) rolesOf(text string) (has Role) {
	digest := sha256.Sum256([]byte(text))
	for _, role := range roles {
		tokens := *g.tokens[role].Load()
		for i := range tokens {
			has |= role * Role(subtle.ConstantTimeCompare(digest[:], tokens[i].digest[:]))
		}
	}
	return has
}
