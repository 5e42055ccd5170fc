package database

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/berthdata/berth/connector"
)

// The values of the setting "tls".
const (
	tlsVerify     = "verify"     // a trusted authority has signed the certificate, and it names the host
	tlsVerifyCA   = "verify_ca"  // the authority in "ca" has signed the certificate
	tlsUnverified = "unverified" // the connection is encrypted, but the server's identity is not checked
	tlsOff        = "off"
)

func (s Server) tlsMode() string {
	if isHere := s.IsSocket() || s.Host == "localhost" || net.ParseIP(s.Host).IsLoopback(); isHere && s.CA == "" {
		return cmp.Or(s.TLS, tlsOff)
	}
	return cmp.Or(s.TLS, tlsVerify)
}

// checkTLS refuses settings that do not go together.
func (s Server) checkTLS() error {
	switch s.tlsMode() {
	case tlsVerify:
	case tlsVerifyCA:
		if s.CA == "" { // Anyone can get a certificate for some name from the system's roots.
			return connector.Errorf(connector.ErrInvalid, `"tls": "verify_ca" needs "ca", the PEM file of the authority that signed the server's certificate`)
		}
	case tlsUnverified, tlsOff:
		if s.CA != "" {
			return connector.Errorf(connector.ErrInvalid, `"ca" can be set only if "tls" is "verify" or "verify_ca"`)
		}
	default:
		return connector.Errorf(connector.ErrInvalid, `"tls" must be "verify", "verify_ca", "unverified" or "off"`)
	}
	return nil
}

// tlsConfig returns nil for a connection that is not encrypted.
func (s Server) tlsConfig() (*tls.Config, error) {
	mode := s.tlsMode()
	if mode == tlsOff {
		return nil, nil
	}
	secure := &tls.Config{ServerName: s.Host, InsecureSkipVerify: mode != tlsVerify}
	if s.CA == "" {
		return secure, nil
	}
	roots := x509.NewCertPool()
	if pem, err := os.ReadFile(s.CA); err != nil || !roots.AppendCertsFromPEM(pem) {
		return nil, connector.Errorf(connector.ErrInvalid, `"ca": %s cannot be read, or holds no certificate in PEM`, s.CA)
	}
	secure.RootCAs = roots
	if mode == tlsVerifyCA {
		secure.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, roots) }
	}
	return secure, nil
}

// verifyChain makes every check of crypto/tls except that of the host's name.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	return err
}

// explainTLS adds the remedy to an error that is about the server's certificate.
func explainTLS(err error) error {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return fmt.Errorf(`%w; connect by a name in the certificate, or set "tls" to "verify_ca" and "ca" to the PEM file of its authority`, err)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf(`%w; set "ca" to the PEM file of the authority that signed the server's certificate`, err)
	}
	return err
}
