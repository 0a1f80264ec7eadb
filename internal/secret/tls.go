package secret

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// ClientTLS follows the files of the flags prefix-ca, prefix-cert and prefix-key, and returns a
// function that gives a client's configuration for its next connection. Without a CA it trusts the
// system's, and without a certificate it presents none.
func ClientTLS(prefix, caFile, certFile, keyFile string, failed func(error)) (func() *tls.Config, error) {
	if (certFile == "") != (keyFile == "") {
		return nil, fmt.Errorf("%[1]s-cert and %[1]s-key go together; if one file holds both, name it twice", prefix)
	}
	var (
		roots *File[*x509.CertPool]
		pair  *File[*tls.Certificate]
		err   error
	)
	if caFile != "" {
		if roots, err = Watch(func() (*x509.CertPool, error) { return readPool(prefix+"-ca", caFile) }, failed, caFile); err != nil {
			return nil, err
		}
	}
	if certFile != "" {
		if pair, err = Watch(func() (*tls.Certificate, error) { return readPair(prefix, certFile, keyFile) }, failed, certFile, keyFile); err != nil {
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

func readPool(flag, path string) (*x509.CertPool, error) {
	text, err := Text(flag, path)
	if err != nil {
		return nil, err
	}
	authorities, err := ParseCertificates(flag, text)
	return Pool(authorities), err
}

func readPair(prefix, certFile, keyFile string) (*tls.Certificate, error) {
	chain, chainErr := Text(prefix+"-cert", certFile)
	key, keyErr := Text(prefix+"-key", keyFile)
	if err := cmp.Or(chainErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := ParsePair(prefix, chain, key)
	return &pair, err
}
