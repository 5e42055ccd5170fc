package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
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
	Members string `json:"members,omitempty"` // see [membersDigest]

	// Commit is set, in place of the other fields, if the folder holds a table that has a table format.
	Commit []byte `json:"commit,omitempty"`

	// Vacant is set, with only Format, if the folder must hold no table of that table format. An undo is about to restore one.
	Vacant bool `json:"vacant,omitempty"`

	// Unchecked is set, with only Format, if a transaction drops a table of that table format after it has committed to it.
	// That commit checks the table, so this basis only tells an undo what the folder held.
	Unchecked bool `json:"unchecked,omitempty"`
}

// checkFolder refuses a change to a folder table that has gained, lost or changed a member since the preview.
func (b basisChecker) checkFolder(ctx context.Context, change journal.Change) error {
	basis, err := decodeFolderBasis(change)
	if err != nil {
		return err
	}
	if basis.Unchecked {
		return nil
	}
	if basis.Vacant {
		return b.checkVacant(ctx, change.Folder, basis.Format)
	}
	if basis.Commit != nil {
		change.Basis = basis.Commit
		return b.checkCommit(ctx, change)
	}
	members, err := b.root.listMembers(ctx, string(basis.Path), basis.Format)
	if err != nil {
		return err
	}
	if members.Version() != basis.Version {
		return connector.Errorf(connector.ErrConflict, "a file of %s was added, removed or changed since the preview", basis.Path)
	}
	return nil
}

func (b basisChecker) checkVacant(ctx context.Context, dir, formatName string) error {
	format, err := lookupWritableFormat(formatName)
	if err != nil {
		return err
	}
	found, err := format.Detect(ctx, b.root.currentDirectory(dir))
	if found {
		return connector.Errorf(connector.ErrConflict, "a table was created at %s since the preview", dir)
	}
	return err
}

func decodeFolderBasis(change journal.Change) (basis folderBasis, _ error) {
	if err := json.Unmarshal(change.Basis, &basis); err != nil {
		return basis, &connector.ParseError{File: change.Folder, Reason: "the plan's record of this table is damaged: " + err.Error()}
	}
	return basis, nil
}

// rebase is [journal.TransactionBuilder.Rebase]. The change's basis describes the folder as staged shows it.
func (b basisChecker) rebase(ctx context.Context, change journal.Change, staged basisChecker) ([]byte, error) {
	basis, err := decodeFolderBasis(change)
	if err != nil {
		return nil, err
	}
	if basis.Commit == nil {
		members, err := b.root.listMembers(ctx, string(basis.Path), basis.Format)
		if err != nil {
			return nil, err
		}
		basis.Version, basis.Members = members.Version(), membersDigest(members.Files)
	} else if err := b.checkFolder(ctx, change); errors.Is(err, connector.ErrConflict) { // The basis is an earlier step's commit.
		format, _ := splitCommitBasis(basis.Commit)
		basis = folderBasis{Format: format, Unchecked: true}
	} else if err != nil {
		return nil, err
	}
	// If the folder is still as the step saw it, nobody changed it before the new basis was taken.
	if err := staged.checkFolder(ctx, change); err != nil {
		return nil, err
	}
	return json.Marshal(basis)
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

// splitCommitBasis reverses encodeCommitBasis.
func splitCommitBasis(stored []byte) (format string, basis []byte) {
	if rest, hasName := bytes.CutPrefix(stored, []byte(formatPrefix)); hasName {
		name, basis, _ := bytes.Cut(rest, []byte("\n"))
		return string(name), basis
	}
	return defaultTableFormat, stored
}

// decodeCommitBasis is splitCommitBasis, and also finds the format. It fails if this program has not registered it.
func decodeCommitBasis(stored []byte) (formats.WritableFormat, []byte, error) {
	name, basis := splitCommitBasis(stored)
	format, err := lookupWritableFormat(name)
	return format, basis, err
}

func lookupWritableFormat(name string) (formats.WritableFormat, error) {
	format, err := filescan.LookupFormat(name)
	if err != nil {
		return nil, err
	}
	return asWritableFormat(format)
}

// commitID returns the [formats.Commit.Effect] for an item of a plan.
func commitID(planID, itemID string) string { return planID + "/" + itemID }

// itemIDOf extracts the item's ID from a string that commitID has returned.
func itemIDOf(commitID string) string {
	_, itemID, _ := strings.Cut(commitID, "/")
	return itemID
}
