package journal

import "time"

// undoState is the part of a record that lets the plan be undone.
//
// A plan's undo window starts with its Apply, and lasts for [Options.Undo]. While it is open, the files
// that the plan has displaced stay in their slots. So keeping them takes no copy and no fsync.
type undoState struct {
	// Until is when the window closes. It is zero if the plan has none.
	Until time.Time `json:"until,omitzero"`

	// Metadata has the table metadata as it was before the plan changed it, by [metadataKey].
	Metadata map[string]metadataHistory `json:"metadata,omitempty"`

	// CreatedDirs are the directories that Apply had to create.
	CreatedDirs []storedPath `json:"created,omitempty"`

	// Expects is set in a plan that undoes another. It has, by [metadataKey], the table metadata that
	// the other plan has published, and that must still be the latest.
	Expects map[string][]byte `json:"expects,omitempty"`
}

// prepareApply is the last step before the commit protocol runs for some unapplied items of r. It
// returns those that are worth trying. The caller holds the plan's locks.
func (j *Journal) prepareApply(_ *record, unapplied []*item, _ *conflicts) ([]*item, error) {
	return filter(unapplied, func(it *item) bool { return !j.disk.isFreed(it) }), nil
}
