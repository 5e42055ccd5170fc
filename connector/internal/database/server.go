package database

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
)

// A Server is the Config of a database on a network, whose packages document it.
type Server struct {
	Name     string                 `json:"-"`
	Host     string                 `json:"host"`
	Port     int                    `json:"port,omitempty"`
	Database string                 `json:"database"`
	User     string                 `json:"user"`
	Password connector.Secret       `json:"password,omitzero"`
	TLS      string                 `json:"tls,omitempty"`
	CA       string                 `json:"ca,omitempty"`
	Plans    string                 `json:"plans,omitempty"`
	Tables   map[string]Declaration `json:"tables,omitempty"`
}

const (
	// DialTimeout bounds the making of a connection.
	DialTimeout = 30 * time.Second

	// IdleSeconds is how long a server keeps the transaction of a writer that has gone silent.
	IdleSeconds = 60

	// LockSeconds is how long another writer waits for it.
	LockSeconds = 90
)

// A Dial opens a session on a server. With no TLS configuration it is not encrypted.
type Dial func(ctx context.Context, s Server, password string, secure *tls.Config) (Session, error)

// RegisterServer makes a kind of server available to [connector.Load].
func RegisterServer(format string, open func(Server) (*Conn, error)) {
	connector.Register(format, func(settings connector.Settings) (connector.Connector, error) {
		s := Server{Name: settings.Name}
		if err := settings.Decode(&s); err != nil {
			return nil, err
		}
		s.CA, s.Plans = settings.Path(s.CA), cmp.Or(settings.Path(s.Plans), outbox.DefaultDir(settings))
		conn, err := open(s)
		if err != nil {
			return nil, fmt.Errorf("connections.%s: %w", s.Name, err)
		}
		return conn, nil
	})
}

// Open checks s, and returns a Conn that has yet to dial.
func (s Server) Open(format string, defaultPort int, dial Dial) (*Conn, error) {
	s.Port = cmp.Or(s.Port, defaultPort)
	switch {
	case s.Host == "" || s.Database == "" || s.User == "":
		return nil, connector.Errorf(connector.ErrInvalid, `a %s connection needs "host", "database" and "user"`, format)
	case !s.IsSocket() && net.ParseIP(s.Host) == nil && strings.ContainsAny(s.Host, ":/@=, "): // It may hold a password.
		return nil, connector.Errorf(connector.ErrInvalid, `"host" is a name, an address or the path of a socket, with no scheme, user or port`)
	case s.Port < 1 || s.Port > 65535:
		return nil, connector.Errorf(connector.ErrInvalid, "%d is not a port", s.Port)
	}
	if err := s.checkTLS(); err != nil {
		return nil, err
	}
	place := format + "://" + s.Addr() + "/" + s.Database
	return New(Options{
		Connection: s.Name, Format: format, Place: place, Site: format + ":" + s.Addr(), Plans: s.Plans, Tables: s.Tables,
		Connect: func(ctx context.Context, _ Purpose) (Session, error) {
			password, err := s.Password.Reveal()
			if err != nil {
				return nil, err
			}
			secure, err := s.tlsConfig()
			if err != nil {
				return nil, err
			}
			session, err := dial(ctx, s, password, secure)
			if err != nil {
				return nil, fmt.Errorf("connecting to %s: %w", place, explainTLS(err))
			}
			return session, nil
		},
	}), nil
}

// IsSocket tells whether Host is a path.
func (s Server) IsSocket() bool { return strings.HasPrefix(s.Host, "/") }

// Addr returns the host and the port.
func (s Server) Addr() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }
