package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

// A basis identifies the state of a table that a staged change builds on. It is stored in
// plans, as [formats.CommitResult.Basis].
type basis struct {
	MetadataFile       string `json:"file"` // "" if there was no table
	MetadataChecksum   uint64 `json:"sum"`
	TableUUID          string `json:"uuid"`
	LastSequenceNumber int64  `json:"sequence"` // before the change
	NewSnapshotID      int64  `json:"snapshot"` // 0 if the change adds none

	Change *stateChange `json:"change,omitempty"` // nil in the plans of earlier versions
}

func parseBasis(text []byte) (b basis, _ error) {
	if err := json.Unmarshal(text, &b); err != nil {
		return b, connector.Errorf(connector.ErrInvalid, "the basis of a commit is damaged: %v", err)
	}
	return b, nil
}

// CheckBasis fails with [connector.ErrConflict] unless a table is still as it was when a change was
// staged. It is not enough that the name of the next metadata file is free, because old files get
// removed, and other catalogs use other names.
func (Format) CheckBasis(ctx context.Context, folder formats.Directory, text []byte) error {
	b, err := parseBasis(text)
	if err != nil {
		return err
	}
	unchanged, err := b.isCurrent(ctx, folder)
	if err != nil || unchanged {
		return err
	}
	return connector.Errorf(connector.ErrConflict, "another writer has committed to %s since the preview", folder.Path)
}

func (b basis) isCurrent(ctx context.Context, folder formats.Directory) (bool, error) {
	versions, err := listMetadata(ctx, folder)
	if err != nil || len(versions.all) == 0 {
		return b.MetadataFile == "", err
	}
	if versions.externalCatalog || versions.all[len(versions.all)-1].name != b.MetadataFile {
		return false, nil
	}
	data, err := newFileIO(ctx, folder).readPath(metadataPath(folder, b.MetadataFile))
	if errors.Is(err, connector.ErrNotFound) {
		return false, nil
	}
	return xxh3.Hash(data) == b.MetadataChecksum, err
}

// FindCommit looks in a table's snapshots for the outcome of a staged change. A missing snapshot proves
// nothing, because it may have expired. The change has failed only if another snapshot has the
// sequence number that it would have had.
func (Format) FindCommit(ctx context.Context, folder formats.Directory, effect string, text []byte) (effects.Status, error) {
	b, err := parseBasis(text)
	if err != nil {
		return effects.Unknown, err
	}
	t, err := openTable(ctx, folder, formats.TimeTravel{})
	if err != nil || b.NewSnapshotID == 0 || t.meta.uuid != b.TableUUID {
		return effects.Unknown, err
	}
	committed := t.meta.snapshotByID(b.NewSnapshotID)
	tookItsPlace := func(s *snapshot) bool { return s.SequenceNumber == b.LastSequenceNumber+1 }
	switch {
	case committed != nil && committed.summary()[EffectKey] == effect:
		return effects.Applied, nil
	case committed == nil && slices.ContainsFunc(t.meta.snapshots, tookItsPlace):
		return effects.Failed, nil
	}
	return effects.Unknown, nil
}
