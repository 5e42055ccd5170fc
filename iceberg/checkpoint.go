package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A checkpoint is a file in the metadata folder that a table property names. A property is used
// because every engine carries properties over to the next version, and they never expire.
const (
	checkpointProperty = "berth.checkpoint"

	// replacedProperty names the checkpoint that the table had when a commit without a checkpoint
	// last replaced all of its rows.
	replacedProperty = "berth.checkpoint.replaced"

	checkpointExtension = ".checkpoint"

	// maxSavedCheckpoint is the size of the largest checkpoint that a rollback can restore. The text is stored
	// in the record of the commit that replaces it.
	maxSavedCheckpoint = 1 << 20
)

// checkpointNamePattern captures the checksum of the content, with which the name ends.
var checkpointNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[a-z0-9]+-([0-9a-f]{16})\.checkpoint$`)
})

func checkpointChecksum(checkpoint string) string {
	return fmt.Sprintf("%016x", xxh3.HashString(checkpoint))
}

// Checkpoint returns the last committed [formats.Commit.Checkpoint], or "". It fails with
// [connector.ErrChanged] if the file is gone, which it is once a newer checkpoint has been committed.
func (t *table) Checkpoint(ctx context.Context) (string, error) {
	name := t.meta.properties[checkpointProperty]
	if name == "" {
		return "", nil
	}
	match := checkpointNamePattern().FindStringSubmatch(name)
	if match == nil {
		return "", t.meta.errDamaged("its property %s is not the name of a checkpoint", checkpointProperty)
	}
	path := metadataPath(t.folder, name)
	data, err := newFileIO(ctx, t.folder).readPath(path)
	if errors.Is(err, connector.ErrNotFound) {
		return "", connector.Errorf(connector.ErrChanged, "%s is missing: put it back, or unset the table's property %s", path, checkpointProperty)
	} else if err != nil {
		return "", err
	}
	checkpoint := string(data)
	if checkpointChecksum(checkpoint) != match[1] {
		return "", errDamaged(path, "it does not match its checksum")
	}
	return checkpoint, nil
}

// ReplacedSinceCheckpoint reports whether a commit without a checkpoint has replaced or deleted all the rows
// since the last commit that had one.
func (t *table) ReplacedSinceCheckpoint() bool {
	name := t.meta.properties[checkpointProperty]
	return name != "" && name == t.meta.properties[replacedProperty]
}

// markRowsReplaced records that the commit replaces all the rows that the current checkpoint describes.
func (tx *transaction) markRowsReplaced() {
	if name := tx.base.meta.properties[checkpointProperty]; name != "" && tx.target.Checkpoint == "" {
		tx.next.setProperty(replacedProperty, name)
	}
}

// stageCheckpoint stages the new checkpoint, if there is one, and retires the previous one. A commit that
// deletes all rows marks the present checkpoint as out of date instead.
func (tx *transaction) stageCheckpoint() error {
	if tx.target.DeletesAllRows {
		tx.markRowsReplaced()
	}
	checkpoint := tx.target.Checkpoint
	if checkpoint == "" {
		return nil
	}
	name := tx.stager.prefix + "-" + checkpointChecksum(checkpoint) + checkpointExtension
	if err := tx.writeCheckpoint(name, checkpoint); err != nil {
		return err
	}
	tx.next.setProperty(checkpointProperty, name)
	return tx.retireCheckpoint()
}

func (tx *transaction) writeCheckpoint(name, checkpoint string) error {
	w, err := tx.target.Stage.Create(metadataPath(tx.base.folder, name))
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, checkpoint)
	return cmp.Or(err, w.Close())
}

// retireCheckpoint retires the file of the checkpoint that the table has now, and saves its text for a rollback.
func (tx *transaction) retireCheckpoint() error {
	if tx.base.stored == nil {
		return nil
	}
	name := tx.base.stored.properties[checkpointProperty]
	if !checkpointNamePattern().MatchString(name) {
		return nil
	}
	path := metadataPath(tx.base.folder, name)
	if stage, ok := tx.target.Stage.(formats.UndoStage); ok {
		// A new checkpoint repairs a missing one, so an error must not stop the commit.
		if text, err := tx.reader.files.readPath(path); err == nil && len(text) <= maxSavedCheckpoint {
			stage.SaveForUndo(text)
		}
	}
	return tx.target.Stage.Retire(path)
}
