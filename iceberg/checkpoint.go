package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/connector"
)

// A checkpoint is a file in the metadata folder that a table property names. A property is used
// because every engine carries properties over to the next version, and they never expire.
const (
	checkpointProperty = "berth.checkpoint"

	// replacedProperty names the checkpoint that the table had when a commit without a checkpoint
	// last replaced all of its rows.
	replacedProperty = "berth.checkpoint.replaced"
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

// ReplacedSinceCheckpoint reports whether a commit without a checkpoint has replaced all the rows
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

// stageCheckpoint stages the new checkpoint, if there is one, and retires the previous one.
func (tx *transaction) stageCheckpoint() error {
	checkpoint, stage, folder := tx.target.Checkpoint, tx.target.Stage, tx.base.folder
	if checkpoint == "" {
		return nil
	}
	name := tx.stager.prefix + "-" + checkpointChecksum(checkpoint) + ".checkpoint"
	w, err := stage.Create(metadataPath(folder, name))
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w, checkpoint); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	tx.next.setProperty(checkpointProperty, name)
	if previous := tx.base.meta.properties[checkpointProperty]; checkpointNamePattern().MatchString(previous) {
		return stage.Retire(metadataPath(folder, previous))
	}
	return nil
}
