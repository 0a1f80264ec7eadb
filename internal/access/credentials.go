package access

import (
	"crypto/tls"
	"fmt"

	"github.com/hicam/hicam/internal/secret"
)

// Credentials are the flags of a command that asks a server. Those that hicam serve
// has too are meant to be shared: beside a server, its environment serves for both.
type Credentials struct {
	TokenFile     string `placeholder:"FILE" help:"Present the first bearer token in this file."`
	TLSCA         string `name:"tls-ca" placeholder:"FILE" help:"Authorities that the server's certificate is checked against. By default, the system's."`
	TLSCert       string `name:"tls-cert" placeholder:"FILE" help:"Present this PEM client certificate."`
	TLSKey        string `name:"tls-key" placeholder:"FILE" help:"The client certificate's private key."`
	TLSServerName string `name:"tls-server-name" placeholder:"NAME" help:"The name to expect in the server's certificate, if not the host in --server."`
}

// Token returns "" if there is no file.
func (c Credentials) Token() (string, error) {
	if c.TokenFile == "" {
		return "", nil
	}
	text, err := secret.Text("--token-file", c.TokenFile)
	if err != nil {
		return "", err
	}
	tokens, err := parseTokens(text)
	if err == nil && len(tokens) == 0 {
		err = errNoToken
	}
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	return tokens[0].text, nil
}

// TLS returns nil if no flag speaks of TLS.
func (c Credentials) TLS() (*tls.Config, error) {
	if c.TLSCA+c.TLSCert+c.TLSKey+c.TLSServerName == "" {
		return nil, nil
	}
	if (c.TLSCert == "") != (c.TLSKey == "") {
		return nil, errHalfAPair
	}
	config := &tls.Config{ServerName: c.TLSServerName}
	if c.TLSCA != "" {
		text, err := secret.Text("--tls-ca", c.TLSCA)
		if err != nil {
			return nil, err
		}
		authorities, err := secret.ParseCertificates("--tls-ca", text)
		if err != nil {
			return nil, err
		}
		config.RootCAs = secret.Pool(authorities)
	}
	if c.TLSCert != "" {
		texts, err := readAll(file{"--tls-cert", c.TLSCert}, file{"--tls-key", c.TLSKey})
		if err != nil {
			return nil, err
		}
		pair, err := secret.ParsePair("--tls", texts[0], texts[1])
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
