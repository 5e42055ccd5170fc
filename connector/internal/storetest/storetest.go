// Package storetest checks the connectors of buckets and servers, beyond what
// package connectortest can ask of any connector.
package storetest

import (
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// A Conn is the connection under test.
type Conn interface {
	connector.Connector
	connector.Remote
}

// A Server is a bucket, or a folder on a server, that the suite may fill.
type Server struct {
	Addr string // empty if there is no network on the way

	// Open connects through addr to a folder.
	Open func(addr, folder, plans string) (Conn, error)

	// Put writes a file as another program would, and gives it a new version.
	Put func(key, content string) error

	// Effects are those that the connector claims to take.
	Effects []effects.Effect

	// Secrets must not appear in any error.
	Secrets []string
}

// Run runs the reading tests of this package and of package connectortest.
func Run(t *testing.T, s Server) {
	t.Run("Conformance", func(t *testing.T) {
		connectortest.Capabilities{Files: true, FileEffects: s.Effects}.Run(t, func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
			p := s.newPlace(t)
			for path, content := range setup.Files {
				p.put(path, content)
			}
			return func() (connector.Connector, error) { return s.Open(s.Addr, p.folder, p.plans) }
		})
	})
	s.run(t, map[string]func(*place){
		"Globs": testGlobs, "OddNames": testOddNames, "Confinement": testConfinement, "Replaced": testReplaced,
		"CutRead": testCutRead, "CutListing": testCutListing, "OneColumn": testOneColumn, "Unreachable": testUnreachable,
	})
}

func (s Server) run(t *testing.T, tests map[string]func(*place)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(s.newPlace(t)) })
	}
}

// A place is a new folder of a Server.
type place struct {
	*testing.T
	Server
	folder, plans string
}

// Name returns a new name that suits a bucket, a container or a folder.
func Name() string { return "berth-" + strings.ToLower(rand.Text()[:12]) }

func (s Server) newPlace(t *testing.T) *place { return &place{t, s, Name(), t.TempDir()} }

// Must fails the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *place) put(path, content string) {
	p.Helper()
	Must(p, p.Put(p.folder+"/"+path, content))
}

func (p *place) open(addr string) Conn {
	p.Helper()
	conn, err := p.Open(addr, p.folder, p.plans)
	Must(p, err)
	p.Cleanup(func() { Must(p, conn.Close()) })
	return conn
}

func (p *place) proxy() *testenv.Proxy {
	if p.Addr == "" {
		p.Skip("there is no network to disturb")
	}
	return testenv.NewProxy(p, p.Addr)
}

// Paths lists the files of a glob.
func Paths(t testing.TB, store connector.Store, glob string) (paths []string, _ error) {
	for entry, err := range store.List(t.Context(), glob) {
		if err != nil {
			return nil, err
		}
		paths = append(paths, entry.Path)
	}
	return paths, nil
}

// Content reads the current version of a file.
func Content(t testing.TB, store connector.Store, path string) (string, error) {
	object, err := store.Open(t.Context(), path, "")
	if err != nil {
		return "", err
	}
	defer object.Close()
	var content strings.Builder
	_, err = io.Copy(&content, io.NewSectionReader(object, 0, object.Size()))
	return content.String(), err
}

func (p *place) wantContent(store connector.Store, path, want string) {
	p.Helper()
	if got, err := Content(p, store, path); err != nil || got != want {
		p.Errorf("%q reads as %.40q (%d bytes), %v; want %.40q (%d bytes)", path, got, len(got), err, want, len(want))
	}
}

// WantError checks that err matches kind, and no other sentinel.
func WantError(t testing.TB, what string, err, kind error) {
	t.Helper()
	for _, sentinel := range []error{
		connector.ErrNotFound, connector.ErrExists, connector.ErrConflict, connector.ErrChanged, connector.ErrOutsideRoot,
		connector.ErrInvalid, connector.ErrParse, connector.ErrLimit, connector.ErrUnsupported, io.EOF, io.ErrUnexpectedEOF,
	} {
		if err == nil || errors.Is(err, sentinel) != errors.Is(kind, sentinel) {
			t.Errorf("%s: got %v, want only %v", what, err, kind)
			return
		}
	}
}

// WantNoSecret checks that text which a user may see contains no secret.
func WantNoSecret(t testing.TB, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%q shows the secret %q", text, secret)
		}
	}
}
