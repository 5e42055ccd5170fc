package local

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
)

// A basisChecker compares a table with its basis, which is a plan's record of the state that the
// table had at Preview. The journal calls it under its locks, in whichever process applies or
// recovers the plan. So a basis must identify its table without the help of a catalog.
type basisChecker struct{ root *rootDir }

// A folderBasis is the basis of a change to a folder table. It is stored as JSON.
type folderBasis struct {
	Path    []byte `json:"path"` // bytes, since a path need not be UTF-8
	Format  string `json:"format,omitempty"`
	Version string `json:"version"`
}

// checkFolder refuses a change to a folder table that has gained, lost or changed a member since the preview.
func (b basisChecker) checkFolder(ctx context.Context, change journal.Change) error {
	var basis folderBasis
	if err := json.Unmarshal(change.Basis, &basis); err != nil {
		return &connector.ParseError{File: change.Folder, Reason: "the plan's record of this table is damaged: " + err.Error()}
	}
	members, err := b.root.listMembers(ctx, string(basis.Path), basis.Format, nil)
	if err != nil {
		return err
	}
	if members.Version() != basis.Version {
		return connector.Errorf(connector.ErrConflict, "a file of %s was added, removed or changed since the preview", basis.Path)
	}
	return nil
}

// checkCommit refuses a commit to a table that has changed since the preview.
func (b basisChecker) checkCommit(ctx context.Context, change journal.Change) error {
	format, basis, err := decodeCommitBasis(change.Basis)
	if err != nil {
		return err
	}
	return format.CheckBasis(ctx, b.root.currentDirectory(change.Folder), basis)
}

// findCommit finds out what became of a commit that a crash interrupted.
func (b basisChecker) findCommit(ctx context.Context, change journal.Change) (effects.Status, error) {
	format, basis, err := decodeCommitBasis(change.Basis)
	if err != nil {
		return effects.Unknown, err
	}
	return format.FindCommit(ctx, b.root.currentDirectory(change.Folder), commitID(change.Plan, change.Item), basis)
}

// defaultTableFormat is the format of a table that a load creates, and of a stored basis that names no format.
const defaultTableFormat = "iceberg"

// formatPrefix starts a stored basis that names its format.
const formatPrefix = "format:"

// encodeCommitBasis returns a [formats.CommitResult.Basis] as a plan stores it. For every format
// but the default, it puts formatPrefix, the format's name and a newline in front.
func encodeCommitBasis(format string, basis []byte) []byte {
	if format == defaultTableFormat {
		return basis
	}
	return append([]byte(formatPrefix+format+"\n"), basis...)
}

// decodeCommitBasis reverses encodeCommitBasis. It fails if this program has not registered the format.
func decodeCommitBasis(stored []byte) (formats.WritableFormat, []byte, error) {
	name, basis := []byte(defaultTableFormat), stored
	if rest, hasName := bytes.CutPrefix(stored, []byte(formatPrefix)); hasName {
		name, basis, _ = bytes.Cut(rest, []byte("\n"))
	}
	format, err := filescan.LookupFormat(string(name))
	if err != nil {
		return nil, nil, err
	}
	writableFormat, err := asWritableFormat(format)
	return writableFormat, basis, err
}

// commitID returns the [formats.Commit.Effect] for an item of a plan.
func commitID(planID, itemID string) string { return planID + "/" + itemID }

// itemIDOf extracts the item's ID from a string that commitID has returned.
func itemIDOf(commitID string) string {
	_, itemID, _ := strings.Cut(commitID, "/")
	return itemID
}
