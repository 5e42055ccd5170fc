package database

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

// A Server is the configuration of a database server. The packages postgres and mysql document its fields.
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
	Log      effects.LogPolicy      `json:"log,omitzero"`
	Logger   *slog.Logger           `json:"-"`
}

const (
	// DialTimeout bounds the making of a connection.
	DialTimeout = 30 * time.Second

	// IdleSeconds is how long the server lets a writer's transaction stay idle before it ends it.
	IdleSeconds = 60

	// LockSeconds is how long a writer waits for another writer's lock.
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

// Open validates s and returns a Conn. It does not connect.
func (s Server) Open(format string, defaultPort int, dial Dial) (*Conn, error) {
	s.Port = cmp.Or(s.Port, defaultPort)
	switch {
	case s.Host == "" || s.Database == "" || s.User == "":
		return nil, connector.Errorf(connector.ErrInvalid, `a %s connection needs "host", "database" and "user"`, format)
	// Such a host may contain a password, so the error does not repeat it.
	case !s.IsSocket() && net.ParseIP(s.Host) == nil && strings.ContainsAny(s.Host, ":/@=, "):
		return nil, connector.Errorf(connector.ErrInvalid, `"host" must be a name, an address or the path of a socket, with no scheme, user or port`)
	case s.Port < 1 || s.Port > 65535:
		return nil, connector.Errorf(connector.ErrInvalid, "%d is not a valid port; use one from 1 to 65535", s.Port)
	}
	if err := cmp.Or(s.checkTLS(), s.Log.Validate()); err != nil {
		return nil, err
	}
	place := format + "://" + s.Addr() + "/" + s.Database
	return New(Options{
		Connection: s.Name, Format: format, DatabaseID: place, Site: format + ":" + s.Addr(), Plans: s.Plans, Tables: s.Tables,
		Log: s.Log, Logger: s.Logger,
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

// IsSocket reports whether Host is the path of a Unix socket.
func (s Server) IsSocket() bool { return strings.HasPrefix(s.Host, "/") }

// Addr returns the host and the port.
func (s Server) Addr() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }
