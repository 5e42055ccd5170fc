package iceberg

import (
	"context"
	"crypto/rand"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
)

// A draft is the next version of a table.
type draft struct {
	*fetcher
	Target
	next   document
	now    int64  // milliseconds, and never before the last commit
	tag    string // makes the names of new files unique
	files  int
	result Result

	// purging makes the commit keep no record of the files and the metadata that came before it.
	purging bool

	// pastFiles is how many earlier metadata files the commit keeps, unless the table's properties tell.
	pastFiles int64

	schema *schema // that rows are written in
	spec   *spec
}

// CheckWritable refuses, with the reason, a table that can only be read.
func (t *Table) CheckWritable() error {
	refuse := func(kind error, reason string) error {
		return connector.Errorf(kind, "%s cannot be written: %s", t.folder.Path, reason)
	}
	switch m := t.meta; {
	case t.options != Options{}:
		return refuse(connector.ErrInvalid, `its entry sets "snapshot", "as_of" or "metadata", and so reads its past`)
	case t.foreign:
		return refuse(connector.ErrUnsupported, "another catalog owns it, and would not see the commit, so the table would fork; write through that catalog")
	case m.version == 1:
		return refuse(connector.ErrUnsupported, "it has format version 1, whose readers would not understand the manifests of version 2; upgrade it to 2")
	case m.version != 2:
		return refuse(connector.ErrUnsupported, "it has format version 3, in which every commit must keep the lineage of each row; only version 2 is written")
	case t.file.number == math.MaxInt:
		return refuse(connector.ErrUnsupported, "the version number of "+t.file.name+" is too large to have a successor")
	case m.properties["encryption.key-id"] != "":
		return t.errEncrypted()
	case m.spec(m.defaultSpec) == nil && t.file.name != "":
		return t.badMetadata("it lacks its default partition spec")
	}
	return nil
}

func (t *Table) draft(ctx context.Context, to Target) (*draft, error) {
	if err := t.CheckWritable(); err != nil {
		return nil, err
	}
	d := &draft{
		fetcher: t.fetcher(ctx), Target: to, next: maps.Clone(t.meta.document),
		now: max(time.Now().UnixMilli(), t.meta.updated), tag: strings.ToLower(rand.Text()),
		schema: t.schema, spec: t.meta.spec(t.meta.defaultSpec), pastFiles: 100,
	}
	if t.snapshot != nil {
		d.result.Follows = t.snapshot.ID
	}
	return d, nil
}

// newFile starts a file in a folder of the table, and returns its location. That
// is under the recorded one, so a table that has moved keeps one prefix for all.
func (d *draft) newFile(folder, extension string) (io.WriteCloser, string, error) {
	d.files++
	name := folder + "/" + d.tag + "-" + strconv.Itoa(d.files) + extension
	w, err := d.Stage.Create(path.Join(d.folder.Path, name))
	return w, d.locationOf(name), err
}

// A pastFile is an entry of the metadata log.
type pastFile struct {
	Location string `json:"metadata-file"`
	Time     int64  `json:"timestamp-ms"`
}

// finish stages the metadata file. If the table's properties allow it, finish retires the
// metadata files that drop out of the log, and those from before a time, if it is given one.
func (d *draft) finish(retireBefore time.Time) (_ Result, err error) {
	if err := d.repair(); err != nil {
		return Result{}, err
	}
	var log []pastFile
	if get(d.next, "metadata-log", &log, &err); err != nil {
		return Result{}, d.badMetadata("%v", err)
	}
	if d.file.name != "" {
		log = append(log, pastFile{d.locationOf("metadata/" + d.file.name), d.meta.updated})
	}
	kept := int(d.meta.number("write.metadata.previous-versions-max", d.pastFiles))
	log = log[max(len(log)-kept, 0):]
	if d.purging {
		log = nil
	}
	tidy := strings.EqualFold(d.meta.properties[tidyProperty], "true")
	for i, old := range d.siblings {
		outdated := old.number < d.file.number && (old.modified.Before(retireBefore) || i < len(d.siblings)-kept) // Version numbers may have gaps.
		if d.purging || tidy && outdated {
			if err := d.Stage.Retire(d.metadataPath(old.name)); err != nil {
				return Result{}, err
			}
			log = slices.DeleteFunc(log, func(f pastFile) bool { return path.Base(f.Location) == old.name })
		}
	}
	d.next["metadata-log"], d.next["last-updated-ms"] = jsonOf(append([]pastFile{}, log...)), jsonOf(d.now)
	file := ownFile(d.file.number + 1)
	if err := d.Stage.Commit(d.metadataPath(file.name), d.next.encode()); err != nil {
		return Result{}, err
	}
	if err := d.Stage.Hint(d.metadataPath(hintName), []byte(strconv.Itoa(file.number))); err != nil {
		return Result{}, err
	}
	d.result.Notes = d.noted()
	d.result.Basis = jsonOf(basis{d.file.name, d.meta.sum, d.meta.uuid, d.meta.lastSequence, d.result.Snapshot})
	return d.result, d.Stage.Retire(d.metadataPath("." + hintName + ".crc")) // Hadoop would check the new hint against it.
}

// tidyProperty has metadata files removed as they drop out of the log.
const tidyProperty = "write.metadata.delete-after-commit.enabled"
