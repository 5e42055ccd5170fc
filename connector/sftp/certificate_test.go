//go:build unix

package sftp

import (
	"crypto/rand"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/storetest"
)

func TestHostCertificates(t *testing.T) {
	newSigner := func() ssh.Signer { return must(ssh.NewSignerFromKey(newKey())) }
	authority, host, stranger := newSigner(), newSigner(), newSigner()
	text := func(s ssh.Signer) string { return string(ssh.MarshalAuthorizedKey(s.PublicKey())) }
	root := t.TempDir()
	storetest.Must(t, put(root+"/f", "x"))

	trusted := "@cert-authority 127.0.0.* " + text(authority)
	for name, c := range map[string]struct {
		edit       func(*ssh.Certificate)
		knownHosts string // without it, hostKey is used
		withPort   string // a line of known_hosts, after its marker and the server's address
		hostKey    string
		accepted   bool
	}{
		"an authority for the port":  {withPort: text(authority), accepted: true},
		"an authority for a pattern": {knownHosts: trusted, accepted: true},
		"an authority in host_key":   {hostKey: "@cert-authority " + text(authority), accepted: true},
		"the key in the certificate": {hostKey: text(host), accepted: true},
		"a wildcard principal":       {knownHosts: trusted, edit: func(c *ssh.Certificate) { c.ValidPrincipals = []string{"127.*"} }, accepted: true},

		"another authority":             {withPort: text(stranger)},
		"an authority for another host": {knownHosts: "@cert-authority *.example " + text(authority)},
		"an authority with no marker":   {hostKey: text(authority)},
		"a revoked authority":           {knownHosts: trusted + "@revoked * " + text(authority)},
		"a revoked host key":            {knownHosts: trusted + "@revoked * " + text(host)},
		"another principal":             {knownHosts: trusted, edit: func(c *ssh.Certificate) { c.ValidPrincipals = []string{"other.example"} }},
		"an expired certificate":        {knownHosts: trusted, edit: func(c *ssh.Certificate) { c.ValidBefore = 1 }},
		"a user certificate":            {knownHosts: trusted, edit: func(c *ssh.Certificate) { c.CertType = ssh.UserCert }},
	} {
		t.Run(name, func(t *testing.T) {
			cert := &ssh.Certificate{Key: host.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity}
			if c.edit != nil {
				c.edit(cert)
			}
			storetest.Must(t, cert.SignCert(rand.Reader, authority))
			server := &ssh.ServerConfig{NoClientAuth: true}
			server.AddHostKey(host) // OpenSSH offers the plain key too.
			server.AddHostKey(must(ssh.NewCertSigner(cert, host)))
			addr := serve(t, server)

			config := Config{User: "u", Root: root, Password: connector.SecretText("hunter2"), HostKey: c.hostKey}
			if c.withPort != "" {
				c.knownHosts = "# A comment.\n\n@cert-authority " + knownhosts.Normalize(addr) + " " + c.withPort
			}
			if c.knownHosts != "" {
				config.KnownHosts = filepath.Join(t.TempDir(), "known_hosts")
				storetest.Must(t, put(config.KnownHosts, c.knownHosts))
			}
			if _, err := storetest.Content(t, open(t, at(addr, config)), "f"); c.accepted {
				storetest.Must(t, err)
			} else {
				storetest.WantError(t, "reading", err, connector.ErrInvalid)
			}
		})
	}
}
