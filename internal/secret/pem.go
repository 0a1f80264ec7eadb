package secret

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"time"
)

// plainPEM undoes what pasting and cat do: indentation, and two blocks that share a line.
func plainPEM(text string) (plain []byte) {
	for line := range strings.Lines(strings.ReplaceAll(text, "----------BEGIN", "-----\n-----BEGIN")) {
		plain = append(append(plain, strings.TrimSpace(line)...), '\n')
	}
	return plain
}

// ParseCertificates refuses a file that ends within a block. The standard library
// would take the blocks before it, and so a chain or a bundle that is half written.
func ParseCertificates(flag, text string) (list []*x509.Certificate, err error) {
	blocks := 0
	for block, rest := pem.Decode(plainPEM(text)); block != nil; block, rest = pem.Decode(rest) {
		if blocks++; block.Type != "CERTIFICATE" {
			continue
		}
		c, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: PEM block %d: %w", flag, blocks, err)
		}
		list = append(list, c)
	}
	if blocks != strings.Count(text, "-----BEGIN") {
		return nil, fmt.Errorf("%s: a PEM block is cut short or damaged", flag)
	}
	if list == nil {
		return nil, fmt.Errorf("%s: the file holds no PEM certificate", flag)
	}
	return list, nil
}

// ParsePair takes the texts of the flags prefix-cert and prefix-key, which may be one file's.
func ParsePair(prefix, chain, key string) (pair tls.Certificate, err error) {
	if _, err := ParseCertificates(prefix+"-cert", chain); err != nil {
		return pair, err
	}
	if strings.Contains(key, "ENCRYPTED PRIVATE KEY") || strings.Contains(key, "4,ENCRYPTED") {
		return pair, fmt.Errorf("%s-key: the key has a passphrase; remove it with: openssl pkey", prefix)
	}
	if pair, err = tls.X509KeyPair(plainPEM(chain), plainPEM(key)); err != nil {
		return pair, fmt.Errorf("%[1]s-cert and %[1]s-key: %w", prefix, err)
	}
	if end := pair.Leaf.NotAfter; time.Now().After(end) {
		return pair, fmt.Errorf("%s-cert: the certificate expired at %s", prefix, end.Format(time.RFC3339))
	}
	return pair, nil
}

// Pool returns nil, which means the system's authorities, for none.
func Pool(authorities []*x509.Certificate) *x509.CertPool {
	if authorities == nil {
		return nil
	}
	p := x509.NewCertPool()
	for _, c := range authorities {
		p.AddCert(c)
	}
	return p
}
