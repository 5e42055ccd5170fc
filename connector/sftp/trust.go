package sftp

import (
	"errors"
	"net"

	"golang.org/x/crypto/ssh"

	"github.com/berthdata/berth/connector"
)

// clientConfig reads the secrets and the trusted host keys.
func (c Config) clientConfig() (*ssh.ClientConfig, error) {
	trusted, err := c.trustedKeys()
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{
		User:              c.User,
		HostKeyAlgorithms: trusted.algorithms(),
		HostKeyCallback:   func(_ string, _ net.Addr, key ssh.PublicKey) error { return trusted.verify(c.Host, key) },
	}
	if !c.PrivateKey.IsZero() {
		signer, err := c.signer()
		if err != nil {
			return nil, err
		}
		config.Auth = append(config.Auth, ssh.PublicKeys(signer))
	}
	if !c.Password.IsZero() {
		password, err := c.Password.Reveal()
		if err != nil {
			return nil, err
		}
		config.Auth = append(config.Auth, ssh.Password(password))
	}
	return config, nil
}

func (c Config) signer() (signer ssh.Signer, _ error) {
	key, errKey := c.PrivateKey.Reveal()
	passphrase, err := c.Passphrase.Reveal()
	if err = errors.Join(errKey, err); err != nil {
		return nil, err
	}
	if c.Passphrase.IsZero() {
		signer, err = ssh.ParsePrivateKey([]byte(key))
	} else {
		signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(key), []byte(passphrase))
	}
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, `"private_key" is not an SSH key, or "passphrase" does not unlock it`)
	}
	return signer, nil
}
