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

// checkpointProperty names the file, in the metadata folder, that has a table's
// checkpoint. Every engine carries properties over, and no expiry touches them.
const checkpointProperty = "berth.checkpoint"

// The name of a checkpoint ends in the hash of its content.
var checkpointName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9]+-([0-9a-f]{16})\.checkpoint$`) })

func sumOf(checkpoint string) string { return fmt.Sprintf("%016x", xxh3.HashString(checkpoint)) }

// Checkpoint returns the last [Target.Checkpoint], or "". It fails with
// [connector.ErrChanged] if that is gone, as it is once another has been committed.
func (t *Table) Checkpoint(ctx context.Context) (string, error) {
	name := t.meta.properties[checkpointProperty]
	if name == "" {
		return "", nil
	}
	match := checkpointName().FindStringSubmatch(name)
	if match == nil {
		return "", t.badMetadata("its property %s is not the name of a checkpoint", checkpointProperty)
	}
	data, err := t.fetcher(ctx).readAll(t.metadataPath(name))
	if errors.Is(err, connector.ErrNotFound) {
		return "", connector.Errorf(connector.ErrChanged, "%s is missing: put it back, or unset the table's property %s", t.metadataPath(name), checkpointProperty)
	} else if err != nil {
		return "", err
	}
	if text := string(data); sumOf(text) == match[1] {
		return text, nil
	}
	return "", damaged(t.metadataPath(name), "it does not match its checksum")
}

// replacedProperty has the name of the checkpoint that the table had when a commit without one last replaced all its rows.
const replacedProperty = "berth.checkpoint.replaced"

// ReplacedSinceCheckpoint reports whether a commit with no checkpoint has replaced all the rows since the last that had one.
func (t *Table) ReplacedSinceCheckpoint() bool {
	name := t.meta.properties[checkpointProperty]
	return name != "" && name == t.meta.properties[replacedProperty]
}

// markReplaced records that the commit replaces all the rows that the table's checkpoint speaks of.
func (d *draft) markReplaced() {
	if name := d.meta.properties[checkpointProperty]; name != "" && d.Checkpoint == "" {
		d.next.setProperty(replacedProperty, name)
	}
}

// keepCheckpoint stages the new one, if there is one, and retires the last.
func (d *draft) keepCheckpoint() error {
	if d.Checkpoint == "" {
		return nil
	}
	name := d.tag + "-" + sumOf(d.Checkpoint) + ".checkpoint"
	w, err := d.Stage.Create(d.metadataPath(name))
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w, d.Checkpoint); err != nil {
		return err
	}
	d.next.setProperty(checkpointProperty, name)
	last := d.meta.properties[checkpointProperty]
	if err := w.Close(); err != nil || !checkpointName().MatchString(last) {
		return err
	}
	return d.Stage.Retire(d.metadataPath(last))
}
