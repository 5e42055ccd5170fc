package connectortest

import (
	"testing"

	"github.com/berthdata/berth/connector"
)

// A Backend creates new storage for one test, such as a folder, a prefix or a database. The storage
// must hold what setup describes, and must last until t ends. A backend that has no tables, or no
// files, ignores that part of setup.
//
// It returns a function that opens a connection to that storage. The suite may call the function
// several times, to act as several processes. The suite closes the connections.
type Backend func(t *testing.T, setup Setup) (open func() (connector.Connector, error))

// A Setup is what a test starts from.
type Setup struct {
	// Tables must be declared, with no rows. The suite fills them through effects.
	Tables []Table

	// Files maps paths to content. All the paths are under docs/, so do not store a table there.
	Files map[string]string
}

// A Table is a table for a [Backend] to declare. If the connector does not support the type of a
// column, it must fail when it is opened, or at Preview. The error must match
// [connector.ErrUnsupported], and must name the type.
type Table struct {
	Name    string
	Key     []string
	Columns connector.Columns
}

// Run runs the suite with the capabilities that the connector lists in its Sources, and allows it to
// refuse any column type. It suits a first try, but cannot notice that a connector has stopped listing
// something. [Capabilities.Run] does notice that.
func Run(t *testing.T, backend Backend) {
	discoverCapabilities(suite{T: t, backend: backend}).Run(t, backend)
}

// Run runs the suite as subtests of t, and checks that the connector has exactly the capabilities c.
func (c Capabilities) Run(t *testing.T, backend Backend) {
	if !c.discovered {
		suite{t, backend, c, capabilitiesRule}.run("Capabilities", testCapabilities)
	}
	for _, group := range groups {
		suite{t, backend, c, group.rule}.run(group.name, group.test)
	}
}

// groups are the top-level subtests. Each rule is defined beside its test.
var groups = []struct {
	name string
	test func(suite)
	rule string
}{
	{"Reads", testReads, readsRule},
	{"Types", testTypes, typesRule},
	{"Filters", testFilters, filtersRule},
	{"Pinning", testPinning, pinningRule},
	{"Limits", testLimits, limitsRule},
	{"Errors", testErrors, errorsRule},
	{"Cancellation", testCancellation, cancellationRule},
	{"Files", testFiles, filesRule},
	{"Effects", testEffects, effectsRule},
	{"Updating", testUpdating, updatingRule},
	{"Definitions", testDefinitions, definitionsRule},
	{"Transactions", testTransactions, transactionsRule},
	{"Text", testText, textRule},
	{"Replacing", testReplacing, replacingRule},
	{"Altering", testAltering, alteringRule},
	{"Pairing", testPairing, pairingRule},
	{"Checkpoints", testCheckpoints, checkpointsRule},
	{"Refusals", testRefusals, refusalsRule},
	{"JSON", testJSON, jsonRule},
	{"Select", testSelect, selectRule},
	{"Discard", testDiscard, discardRule},
	{"Conflicts", testConflicts, conflictsRule},
	{"Twice", testTwice, twiceRule},
	{"Reconcile", testReconcile, reconcileRule},
	{"StoredPlans", testStoredPlans, storedPlansRule},
	{"Audit", testAudit, auditRule},
	{"Diff", testDiff, diffRule},
}
