package secret

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
)

// KeyPair follows a certificate, with its chain, and its key. They may be one file.
func KeyPair(certFile, keyFile string, failed func(error)) (*File[*tls.Certificate], error) {
	return Watch(func() (*tls.Certificate, error) {
		cert, certErr := readPEM(certFile)
		key, keyErr := readPEM(keyFile)
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		if strings.Contains(key, "ENCRYPTED PRIVATE KEY") || strings.Contains(key, "4,ENCRYPTED") {
			return nil, fmt.Errorf("the key in %s has a passphrase; remove it with openssl pkey", keyFile)
		}
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		if err != nil {
			return nil, fmt.Errorf("certificate %s with key %s: %w", certFile, keyFile, err)
		}
		return &pair, nil
	}, failed, certFile, keyFile)
}

// Pool follows a file of one or more CA certificates.
func Pool(caFile string, failed func(error)) (*File[*x509.CertPool], error) {
	return Watch(func() (*x509.CertPool, error) {
		text, err := readPEM(caFile)
		if err != nil {
			return nil, err
		}
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM([]byte(text)) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
		return pool, nil
	}, failed, caFile)
}

// readPEM undoes what pasting and cat do to PEM: indentation, and two blocks that share a line.
func readPEM(path string) (string, error) {
	lines, err := Lines(path)
	return strings.ReplaceAll(strings.Join(lines, "\n"), "----------BEGIN", "-----\n-----BEGIN"), err
}

// ClientTLS returns a function that gives a client's configuration for its next connection. Without
// a CA it trusts the system's, and without a certificate it presents none.
func ClientTLS(caFile, certFile, keyFile string, failed func(error)) (func() *tls.Config, error) {
	if (certFile == "") != (keyFile == "") {
		return nil, errors.New("a client certificate and its key go together; if one file holds both, name it twice")
	}
	var (
		roots *File[*x509.CertPool]
		pair  *File[*tls.Certificate]
		err   error
	)
	if caFile != "" {
		if roots, err = Pool(caFile, failed); err != nil {
			return nil, err
		}
	}
	if certFile != "" {
		if pair, err = KeyPair(certFile, keyFile, failed); err != nil {
			return nil, err
		}
	}
	return func() *tls.Config {
		cfg := &tls.Config{}
		if roots != nil {
			cfg.RootCAs = roots.Get()
		}
		if pair != nil {
			cfg.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.Get(), nil }
		}
		return cfg
	}, nil
}
