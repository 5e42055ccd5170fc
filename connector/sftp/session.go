package sftp

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"path"
	"strings"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A driver is the [remote.Driver] of SFTP. It keeps one session, and starts another
// when that has ended.
type driver struct {
	config  Config
	life    context.Context
	end     func()
	current chan *session // holds the session, or nil; the goroutine that takes it may replace it
}

// A session is one connection to the server.
type session struct {
	*sftp.Client
	root           string // the root with its symbolic links resolved
	configuredRoot string // the root as it is configured
	ended          chan struct{}
}

func newDriver(c Config) *driver {
	d := &driver{config: c, current: make(chan *session, 1)}
	d.life, d.end = context.WithCancel(context.Background())
	d.current <- nil
	return d
}

func (d *driver) Close() error {
	d.end()
	return nil
}

// withSession calls use with a session. The SFTP client does not support cancellation, so if ctx is canceled,
// withSession returns and leaves the call to finish in the background.
func withSession[T any](ctx context.Context, d *driver, use func(*session) (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer fault.Recover(connector.ErrInvalid, &err)
		s, err := d.session(ctx)
		if err == nil {
			result, err = use(s)
		}
	}()
	select {
	case err := <-done:
		return result, classify(err)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func (d *driver) session(ctx context.Context) (*session, error) {
	s := <-d.current
	defer func() { d.current <- s }()
	if s != nil {
		select {
		case <-s.ended:
		default:
			return s, nil
		}
	}
	config, err := d.config.clientConfig()
	if err != nil {
		return nil, err
	}
	conn, err := remote.Dial(ctx, "tcp", d.config.address())
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(d.life, func() { conn.Close() })
	hangUp := func() { stop(); conn.Close() }
	if s, err = d.start(conn, config); err != nil {
		hangUp()
		return nil, err
	}
	go func(s *session) {
		_ = s.Wait()
		hangUp()
		close(s.ended)
	}(s)
	return s, nil
}

func (d *driver) start(conn net.Conn, config *ssh.ClientConfig) (*session, error) {
	secure, channels, requests, err := ssh.NewClientConn(conn, d.config.address(), config)
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") { // Package ssh has no type for this error.
		return nil, connector.Errorf(connector.ErrInvalid, "the server refused the login of %q; check the credentials", config.User)
	} else if err != nil {
		return nil, err
	}
	s := &session{configuredRoot: path.Clean(d.config.Root), ended: make(chan struct{})}
	if s.Client, err = sftp.NewClient(ssh.NewClient(secure, channels, requests)); err != nil {
		return nil, err
	}
	if s.root, err = s.RealPath(s.configuredRoot); err == nil {
		_, err = s.Stat(s.root)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, connector.Errorf(connector.ErrInvalid, "the server has no folder %q", s.configuredRoot)
	}
	return s, err
}

// classify converts an error of the client library into one that a driver may return. It returns nil for nil.
func classify(err error) error {
	status, answered := errors.AsType[*sftp.StatusError](err)
	switch {
	case err == nil, errors.Is(err, connector.ErrInvalid), errors.Is(err, connector.ErrOutsideRoot), errors.Is(err, connector.ErrChanged):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return connector.Errorf(connector.ErrNotFound, "no such file")
	case errors.Is(err, fs.ErrPermission):
		return connector.Errorf(connector.ErrInvalid, "the server denies permission")
	case answered:
		return remote.Transient{Text: "the server answers " + status.Error()}
	}
	return remote.Transient{Text: "no answer from the server: " + err.Error()}
}
