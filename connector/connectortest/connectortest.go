// Package connectortest checks that a connector keeps the contracts of packages
// connector and effects. A back end joins by calling [Capabilities.Run] from a test.
//
// The test states what the connector supports. Everything that it claims must work,
// and everything else must be refused, so a connector cannot pass by losing a feature.
package connectortest

import (
	"testing"

	"github.com/berthdata/berth/connector"
)

// A Backend makes a new place, such as a folder, a prefix or a database, that
// holds setup and lasts as long as t. It returns what opens a connection there,
// which the suite calls once for each process that it plays.
//
// A back end with no tables or no files leaves that part of setup out.
type Backend func(t *testing.T, setup Setup) (open func() (connector.Connector, error))

// A Setup is what a test starts from.
type Setup struct {
	// Tables are declared and have no rows. The suite fills them through effects.
	Tables []Table

	// Files maps paths to content. They all lie under docs/, where no table may.
	Files map[string]string
}

// A Table is one to declare. To refuse the type of a column, fail when opening
// or at Preview with [connector.ErrUnsupported] and the name of the type.
type Table struct {
	Name    string
	Key     []string
	Columns connector.Columns
}

// Run runs the suite with the capabilities that the connector lists in its Sources,
// and lets it refuse any column type. It cannot notice that a connector has stopped
// listing something. [Capabilities.Run] does.
func Run(t *testing.T, backend Backend) {
	discoverCapabilities(suite{T: t, backend: backend}).Run(t, backend)
}

// Run runs the suite as subtests of t, named by behaviour, and holds the connector
// to the capabilities c.
func (c Capabilities) Run(t *testing.T, backend Backend) {
	s := suite{t, backend, c}
	if !c.discovered {
		s.group("Capabilities", testCapabilities)
	}
	s.group("Reads", testReads)
	s.group("Types", testTypes)
	s.group("Filters", testFilters)
	s.group("Pinning", testPinning)
	s.group("Limits", testLimits)
	s.group("Errors", testErrors)
	s.group("Cancellation", testCancellation)
	s.group("Files", testFiles)
	s.group("Effects", testEffects)
	s.group("Replacing", testReplacing)
	s.group("Altering", testAltering)
	s.group("Pairing", testPairing)
	s.group("Checkpoints", testCheckpoints)
	s.group("Refusals", testRefusals)
	s.group("JSON", testJSON)
	s.group("Select", testSelect)
	s.group("Discard", testDiscard)
	s.group("Conflicts", testConflicts)
	s.group("Twice", testTwice)
	s.group("Reconcile", testReconcile)
}

// A suite is a back end under one test.
type suite struct {
	*testing.T
	backend Backend
	claims  Capabilities
}

func (s suite) group(name string, test func(suite)) {
	s.Run(name, func(t *testing.T) { test(suite{t, s.backend, s.claims}) })
}

// test runs a subtest on a new place in the [initial] state, if source is claimed.
func (s suite) test(name, source string, test func(*place)) {
	if !s.claims.claimsSource(source) {
		return
	}
	s.group(name, func(s suite) {
		p := s.newPlace()
		p.need(source)
		p.fill()
		test(p)
	})
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}
