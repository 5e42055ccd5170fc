package effects

// A Transaction is one item of a plan that holds several effects. All of them happen, or none
// does, and a Run never sees some without the others.
//
// The effects are previewed in order, and each sees what the earlier ones have done. So a
// transaction may delete some rows of a table and then append others. IfVersion, and the version
// that an effect's rows were read from, always refer to the state before the transaction.
//
// A connector that cannot give all or nothing refuses a Transaction at Preview, with
// connector.ErrUnsupported.
type Transaction struct {
	ID string

	// Items must not be empty, and must not hold a Transaction or an [Undo]. Their IDs need to be
	// unique only within the transaction.
	Items []Effect
}

// Kind returns "transaction".
func (Transaction) Kind() string { return "transaction" }

// Undo reverses the applied items of an earlier plan, as one transaction. It restores what they
// replaced, removed or moved, and removes what they created. It fails with connector.ErrConflict if
// any of that has changed since.
//
// A connection can undo a plan for as long as its "undo" setting says, and by default not at all. A
// change to an Iceberg table is rolled back, and needs no setting. A purge can never be undone.
type Undo struct {
	ID   string
	Plan string // the ID of the plan to undo
}

// Kind returns "undo".
func (Undo) Kind() string { return "undo" }
