// Package sftp reads a directory on an SSH server. Importing it registers the connector "sftp".
//
// A [Conn] lists files, and reads them as bytes or as tables. It is read-only. It connects only to a server
// whose host key its [Config] gives, and never follows a symbolic link out of its root. docs/storage.md has the
// details.
package sftp

import (
	"cmp"
	"context"
	"errors"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
	"github.com/berthdata/berth/internal/filescan"
)

// A Config describes a connection. Its JSON keys are those of berth.json.
type Config struct {
	// Name is the connection's name in content references. It defaults to "sftp".
	Name string `json:"-"`

	Host string `json:"host"`
	Port int    `json:"port,omitempty"` // 22 if it is 0
	User string `json:"user"`

	// Root is the absolute path of the directory on the server. The connection reads nothing outside it.
	Root string `json:"root"`

	// Password or PrivateKey is given, or both if the server wants both. Passphrase
	// unlocks the key.
	Password   connector.Secret `json:"password,omitzero"`
	PrivateKey connector.Secret `json:"private_key,omitzero"`
	Passphrase connector.Secret `json:"passphrase,omitzero"`

	// Exactly one of these must identify the server: its public key, as in "ssh-ed25519 AAAA…", or the path of a
	// known_hosts file. Either may instead give, after "@cert-authority", the key that signs the server's host
	// certificate.
	HostKey    string `json:"host_key,omitempty"`
	KnownHosts string `json:"known_hosts,omitempty"`
}

// A Conn is a [connector.Connector], and a [connector.Remote] for sftp:// URLs. It
// takes no effects, and is safe for concurrent use.
type Conn struct {
	connector.Remote
	store *remote.Store[*driver]
	runs  *filescan.Conn
	user  string
}

func init() {
	connector.Register("sftp", func(s connector.Settings) (connector.Connector, error) {
		c := Config{Name: s.Name}
		if err := s.Decode(&c); err != nil {
			return nil, err
		}
		c.KnownHosts = s.Path(c.KnownHosts)
		return Open(c)
	})
}

// Open checks a configuration. It does not connect, and reads no secret.
func Open(c Config) (*Conn, error) {
	c.Name, c.Port = cmp.Or(c.Name, "sftp"), cmp.Or(c.Port, 22)
	if problem := c.problem(); problem != "" {
		return nil, connector.Errorf(connector.ErrInvalid, "%s: %s", c.Name, problem)
	}
	folder, err := remote.Prefix(c.Root)
	if err != nil {
		return nil, err
	}
	var roots []string
	for _, address := range slices.Compact([]string{strings.TrimSuffix(c.address(), ":22"), c.address()}) {
		roots = append(roots, "sftp://"+address+"/"+folder, "sftp://"+c.User+"@"+address+"/"+folder)
	}
	store := remote.New(roots, "", func() (*driver, error) { return newDriver(c), nil })
	return &Conn{store, store, filescan.New(c.Name, store), c.User}, nil
}

func (c Config) problem() string {
	_, errKey := parseHostKey(c.HostKey)
	switch {
	case c.Host == "" || strings.ContainsAny(c.Host, "/@ ") || strings.Contains(c.Host, ":") && net.ParseIP(c.Host) == nil:
		return `"host" must be a bare name or address; "user", "port" and "root" are keys of their own`
	case c.Port < 0 || c.Port > 65535:
		return `"port" must be from 1 to 65535`
	case c.User == "":
		return `"user" is needed`
	case !path.IsAbs(c.Root):
		return `"root" must be the absolute path of a folder on the server, such as "/"`
	case c.Password.IsZero() && c.PrivateKey.IsZero():
		return `give "password" or "private_key"`
	case (c.HostKey == "") == (c.KnownHosts == ""):
		return `give exactly one of "host_key" and "known_hosts": the server's key is always checked`
	case c.HostKey != "" && errKey != nil:
		return `"host_key" must be a public key, as in "ssh-ed25519 AAAA…"`
	}
	return ""
}

func (c Config) address() string { return net.JoinHostPort(c.Host, strconv.Itoa(c.Port)) }

// Endpoint implements [connector.Hosted]. It returns the user name, since a server may show different files to
// each user under the same path.
func (c *Conn) Endpoint() string { return c.user }

// Sources lists files and contents.
func (c *Conn) Sources(ctx context.Context) ([]connector.Source, error) { return c.runs.Sources(ctx) }

// Begin starts a Run, which pins each file at its first use.
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	return c.runs.Begin(ctx, opts)
}

// Close ends the open Runs and reads, and disconnects.
func (c *Conn) Close() error { return errors.Join(c.runs.Close(), c.store.Close()) }
