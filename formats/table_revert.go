package formats

import "context"

// A Reverter is a [WritableTable] that can roll back its latest commits, which is how effects.Undo
// reverses them. Both methods take the commits of one plan, oldest first.
type Reverter interface {
	// CheckRevert must fail with connector.ErrConflict unless the table has the rows, columns,
	// partitioning and checkpoint that commits left it with. A later commit that has itself been reverted
	// must be no obstacle. It must also fail if the earlier state cannot be restored.
	//
	// created reports that the first commit created the table. Berth then removes the
	// table's files, and does not call Revert.
	CheckRevert(commits []PastCommit) (created bool, err error)

	// Revert stages a commit that gives the table the state that it had before commits. That commit must
	// be revertible too. The result has the Snapshot and the Schema that become current.
	Revert(ctx context.Context, commit Commit, commits []PastCommit) (CommitResult, error)
}

// A PastCommit is what Berth has recorded of a commit that was applied.
type PastCommit struct {
	Basis []byte // its [CommitResult.Basis]
	Saved []byte // what it gave to [UndoStage.SaveForUndo], or nil
}

// An UndoStage is a [Stage] that can keep what a [Reverter] will need and the table will no longer have.
type UndoStage interface {
	Stage

	// SaveForUndo stores data with the record of the commit. Unlike the basis, data may hold values
	// from the table's rows, because a purge erases it. It should be small.
	SaveForUndo(data []byte)
}
