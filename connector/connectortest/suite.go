package connectortest

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A suite runs the subtests of one group against a backend.
type suite struct {
	*testing.T
	backend Backend
	claims  Capabilities
	rule    string // the contract that the group checks, which is printed after a failure
}

// run runs a subtest.
func (s suite) run(name string, test func(suite)) {
	s.Run(name, func(t *testing.T) { test(suite{t, s.backend, s.claims, s.rule}) })
}

// runSeeded runs a subtest on a new fixture in the initial state. It does nothing unless source is claimed.
func (s suite) runSeeded(name, source string, test func(*fixture)) {
	if !s.claims.claimsSource(source) {
		return
	}
	s.run(name, func(s suite) {
		f := s.newFixture()
		f.sources.require(source)
		f.write.seed()
		test(f)
	})
}

// runReplacing is runSeeded for a subtest that needs [effects.ReplaceRows].
func (s suite) runReplacing(name string, test func(*fixture)) {
	s.runSeeded(name, people, func(f *fixture) {
		f.sources.require(people, effects.ReplaceRows{})
		test(f)
	})
}

// runScenarios runs a subtest for each scenario. It skips those whose effect is not claimed.
func (s suite) runScenarios(scenarios []scenario, test func(*fixture, scenario)) {
	for _, sc := range scenarios {
		s.runSeeded(sc.name, sc.source, func(f *fixture) {
			f.sources.require(sc.source, sc.effect(f, anyVersion))
			test(f, sc)
		})
	}
}

// newFixture returns a connection to new storage, which has the initial files and empty tables.
func (s suite) newFixture() *fixture {
	s.Helper()
	open := s.newStorage(Setup{
		Tables: []Table{
			{Name: people, Key: []string{"id"}, Columns: rowColumns},
			{Name: pairs, Key: []string{"id", "name"}, Columns: rowColumns},
			{Name: keyless, Columns: rowColumns},
		},
		Files: initialState().files,
	})
	conn, err := open()
	must(s.T, "opening a connection", err)
	f := newFixture(s.T, s.claims, open, conn)
	f.sources.cached = f.sources.list()
	return f
}

// newStorage calls the backend, and arranges for the rule to be printed if the test fails.
func (s suite) newStorage(setup Setup) (open func() (connector.Connector, error)) {
	// Cleanups run in reverse order, so this one also sees the failures of the others, such as leaks.
	s.Cleanup(func() {
		if s.Failed() && s.rule != "" {
			s.Log("This test checks the following rule. " + s.rule)
		}
	})
	return s.backend(s.T, setup)
}
