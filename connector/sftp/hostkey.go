package sftp

import (
	"crypto/ed25519"
	"errors"
	"net"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/berthdata/berth/connector"
)

const authorityMarker = "@cert-authority"

// trustedKeys are the keys that can prove the identity of one server.
type trustedKeys struct {
	hostKeys    []ssh.PublicKey // the server's own
	authorities []ssh.PublicKey // those that may sign its host certificate
	isRevoked   func(ssh.PublicKey) bool
}

func (c Config) trustedKeys() (trustedKeys, error) {
	if c.HostKey != "" {
		return parseHostKey(c.HostKey)
	}
	trusted, err := c.readKnownHosts()
	if err != nil {
		return trusted, connector.Errorf(connector.ErrInvalid, `reading "known_hosts": %w`, err)
	}
	return trusted, nil
}

// parseHostKey parses the setting host_key. It also takes a line of ssh-keyscan, which
// starts with the host.
func parseHostKey(line string) (trustedKeys, error) {
	trusted := trustedKeys{isRevoked: func(ssh.PublicKey) bool { return false }}
	line, isAuthority := strings.CutPrefix(strings.TrimSpace(line), authorityMarker)
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if isAuthority {
		trusted.authorities = []ssh.PublicKey{key}
	} else {
		trusted.hostKeys = []ssh.PublicKey{plainKey(key)}
	}
	return trusted, err
}

// readKnownHosts returns the keys that the file known_hosts has for the server.
func (c Config) readKnownHosts() (trusted trustedKeys, _ error) {
	check, err := knownhosts.New(c.KnownHosts)
	if err != nil {
		return trusted, err
	}
	content, err := os.ReadFile(c.KnownHosts)
	if err != nil {
		return trusted, err
	}
	// Package knownhosts has no lookup function. But when it refuses an unknown key, its error lists the lines that
	// match the address. The error does not say which of them are authorities, so the lines are read here too.
	lines := strings.Split(string(content), "\n")
	unknownKey, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	lookUp := func(address string) (hostKeys, authorities []ssh.PublicKey) {
		if refusal, ok := errors.AsType[*knownhosts.KeyError](check(address, &net.TCPAddr{}, unknownKey)); ok {
			for _, known := range refusal.Want {
				if known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), authorityMarker) {
					authorities = append(authorities, known.Key)
				} else {
					hostKeys = append(hostKeys, known.Key)
				}
			}
		}
		return hostKeys, authorities
	}
	trusted.hostKeys, trusted.authorities = lookUp(c.address())
	if trusted.hostKeys == nil && trusted.authorities == nil { // As in OpenSSH, a line with no port is then used.
		_, trusted.authorities = lookUp(net.JoinHostPort(c.Host, "22"))
	}
	trusted.isRevoked = func(key ssh.PublicKey) bool {
		_, revoked := errors.AsType[*knownhosts.RevokedError](check(c.address(), &net.TCPAddr{}, key))
		return revoked
	}
	return trusted, nil
}

// verify checks the key or the certificate that a server presents. A trusted host key
// is enough, whatever certificate it comes in.
func (t trustedKeys) verify(host string, presented ssh.PublicKey) error {
	key := plainKey(presented)
	cert, isCert := presented.(*ssh.Certificate)
	switch {
	case t.isRevoked(key) || isCert && t.isRevoked(cert.SignatureKey):
		return connector.Errorf(connector.ErrInvalid, `the server's host key, %s, or the authority that signed it, is revoked in "known_hosts"`, describeKey(key))
	case containsKey(t.hostKeys, key):
		return nil
	case !isCert || t.authorities == nil:
		return connector.Errorf(connector.ErrInvalid, "the server's host key, %s, is not the one that is trusted", describeKey(key))
	case !containsKey(t.authorities, cert.SignatureKey):
		return connector.Errorf(connector.ErrInvalid, "the server's host certificate is signed by %s, which is not a trusted authority", describeKey(cert.SignatureKey))
	case cert.CertType != ssh.HostCert:
		return connector.Errorf(connector.ErrInvalid, "the server presents a user certificate; sign its key with ssh-keygen -h")
	}
	if err := new(ssh.CertChecker).CheckCert(matchingPrincipal(cert, host), cert); err != nil {
		return connector.Errorf(connector.ErrInvalid, "the server's host certificate is not valid for %s: %v", host, err)
	}
	return nil
}

// matchingPrincipal returns the principal of cert that covers host, or else host. As in
// OpenSSH, a principal may have the wildcards * and ?.
func matchingPrincipal(cert *ssh.Certificate, host string) string {
	for _, principal := range cert.ValidPrincipals {
		if matches, _ := path.Match(principal, strings.ToLower(host)); matches {
			return principal
		}
	}
	return host
}

// algorithms returns the host key algorithms, with those that can pass verify first,
// since a server with several keys presents only one.
func (t trustedKeys) algorithms() []string {
	const certSuffix = "-cert-v01@openssh.com"
	var known []string
	for _, key := range t.hostKeys {
		if known = append(known, key.Type()); key.Type() == ssh.KeyAlgoRSA {
			known = append(known, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSASHA512)
		}
	}
	rank := func(algorithm string) int {
		plain, isCert := strings.CutSuffix(algorithm, certSuffix)
		switch isKnown := slices.Contains(known, plain); {
		case isKnown && isCert == (t.authorities != nil): // With an authority, a certificate can pass in both ways.
			return 0
		case isKnown:
			return 1
		case isCert:
			return 2
		}
		return 3
	}
	return slices.SortedStableFunc(slices.Values(ssh.SupportedAlgorithms().HostKeys), func(a, b string) int { return rank(a) - rank(b) })
}

// plainKey returns the key within a certificate, and any other key as it is.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

func containsKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return slices.Equal(k.Marshal(), key.Marshal()) })
}

func describeKey(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }
