package connectortest

import (
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A fixture is one connection to the storage of one test, with the helpers that use it.
type fixture struct {
	*testing.T
	claims Capabilities
	open   func() (connector.Connector, error)
	conn   connector.Connector

	sources *sourceList
	read    *reader
	write   *writer
}

// newFixture takes ownership of conn, and closes it when the test ends.
func newFixture(t *testing.T, claims Capabilities, open func() (connector.Connector, error), conn connector.Connector) *fixture {
	t.Cleanup(func() { must(t, "Connector.Close", conn.Close()) })
	sources := &sourceList{t: t, conn: conn, claims: claims}
	return &fixture{
		T: t, claims: claims, open: open, conn: conn, sources: sources,
		read:  &reader{t: t, conn: conn, sources: sources},
		write: &writer{t: t, conn: conn, sources: sources},
	}
}

// otherConnection opens another connection to the same storage, which stands for another process.
func (f *fixture) otherConnection() *fixture {
	f.Helper()
	conn, err := f.open()
	must(f.T, "opening another connection", err)
	other := newFixture(f.T, f.claims, f.open, conn)
	other.sources.cached = f.sources.cached
	return other
}

// A sourceList tells what a connection lists in its Sources.
type sourceList struct {
	t      *testing.T
	conn   connector.Connector
	claims Capabilities

	// cached is the list from the start of the test. If it is nil, each lookup asks the connection.
	cached []connector.Source
}

// list asks the connection for its current sources.
func (l *sourceList) list() []connector.Source {
	l.t.Helper()
	sources, err := l.conn.Sources(l.t.Context())
	must(l.t, "Sources", err)
	return sources
}

// get returns a source by its name, or the zero value if it is not listed.
func (l *sourceList) get(name string) connector.Source {
	sources := l.cached
	if name == createdTable || sources == nil { // A test may have created that table since the list was cached.
		sources = l.list()
	}
	for _, source := range sources {
		if source.Name == name {
			return source
		}
	}
	return connector.Source{}
}

func (l *sourceList) has(source string) bool { return l.get(source).Name != "" }

// accepts reports whether a source lists the kind of an effect.
func (l *sourceList) accepts(source string, effect effects.Effect) bool {
	return slices.Contains(l.get(source).Effects, effect.Kind())
}

// require skips the test unless a source, and the kinds of the given effects, are claimed.
// It fails the test if they are claimed but not listed.
func (l *sourceList) require(source string, needed ...effects.Effect) {
	l.t.Helper()
	if !l.claims.claimsSource(source) {
		l.t.Skipf("the source %q is not claimed", source)
	} else if !l.has(source) {
		l.t.Fatalf("the source %q is claimed in the Capabilities, so Sources must list it", source)
	}
	for _, effect := range needed {
		if !l.claims.claimsEffect(source, effect) {
			l.t.Skipf("%s is not claimed", effect.Kind())
		} else if !l.accepts(source, effect) {
			l.t.Fatalf("%s is claimed in the Capabilities, so the source %q must list it in its Effects", effect.Kind(), source)
		}
	}
}
