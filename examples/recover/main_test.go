package main

import (
	"os"
	"testing"

	"github.com/berthdata/berth/examples/internal/exampletest"
)

const want = `The first process ended: …
Reconcile says: … [1] append rows: …
Apply says:…applied [1] append rows: ledger.csv

ledger.csv is now:
payer,cents
Ada,1999
Grace,25000
`

// The example starts its own executable, which here is the test's.
func TestMain(m *testing.M) {
	if os.Getenv(childRootVariable) != "" {
		main()
	}
	m.Run()
}

func TestOutput(t *testing.T) {
	for range 10 { // The kill comes at another moment each time.
		exampletest.Want(t, example, want)
	}
}
