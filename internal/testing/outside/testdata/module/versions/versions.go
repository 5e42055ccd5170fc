// Package versions is a table format from outside Berth. Each commit writes the whole table
// as one Parquet file, _versions/N.parquet, and the highest N is the current snapshot.
package versions

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
)

func init() { formats.Register(formats.Definition{Name: "versions", TableFormat: format{}}) }

type format struct{}

func (format) Signature() formats.Signature {
	return formats.Signature{Title: "Versions", MetadataDir: "_versions"}
}

func fileOf(dir formats.Directory, id int64) string {
	return path.Join(dir.Path, "_versions", fmt.Sprintf("%08d.parquet", id))
}

func history(ctx context.Context, dir formats.Directory) (snapshots []formats.Snapshot, _ error) {
	for entry, err := range dir.Store.List(ctx, path.Join(dir.Path, "_versions", "*.parquet")) {
		if err != nil {
			return nil, err
		}
		id := int64(len(snapshots)) + 1
		snapshots = append(snapshots, formats.Snapshot{ID: id, Parent: id - 1, Time: entry.Modified, Operation: "overwrite"})
	}
	if len(snapshots) > 0 {
		snapshots[len(snapshots)-1].Current = true
	}
	return snapshots, nil
}

func (format) Detect(ctx context.Context, dir formats.Directory) (bool, error) {
	snapshots, err := history(ctx, dir)
	return len(snapshots) > 0, err
}

func (format) Open(ctx context.Context, dir formats.Directory, at formats.TimeTravel) (formats.SnapshotTable, error) {
	if at != (formats.TimeTravel{Snapshot: at.Snapshot}) {
		return nil, connector.Errorf(connector.ErrUnsupported, "%s: only a snapshot's ID can choose it", dir.Path)
	}
	snapshots, err := history(ctx, dir)
	if err != nil {
		return nil, err
	}
	t := table{dir: dir, id: at.Snapshot, snapshots: snapshots}
	if t.id == 0 {
		t.id = int64(len(snapshots))
	}
	object, err := dir.Store.Open(ctx, fileOf(dir, t.id), "") // It fails with ErrNotFound if there is no table.
	if err != nil {
		return nil, err
	}
	defer object.Close()
	data, err := io.ReadAll(io.NewSectionReader(object, 0, object.Size()))
	if err != nil {
		return nil, err
	}
	t.Table, err = parquet.Format{}.Open(ctx, formats.Input{Name: fileOf(dir, t.id), File: bytes.NewReader(data)})
	return t, err
}

func (format) New(dir formats.Directory) formats.WritableTable { return table{dir: dir} }
func (format) CheckColumns(connector.Columns) error            { return nil }

// CheckBasis has nothing to check. No file is ever removed, so the table is unchanged if the commit file is absent.
func (format) CheckBasis(context.Context, formats.Directory, []byte) error { return nil }

// FindCommit cannot tell, since the files do not record their effects.
func (format) FindCommit(context.Context, formats.Directory, string, []byte) (effects.Status, error) {
	return effects.Unknown, nil
}

type table struct {
	formats.Table // nil if id is 0
	dir           formats.Directory
	id            int64
	snapshots     []formats.Snapshot
}

func (t table) Version() string                             { return fmt.Sprint("versions:", t.id) }
func (t table) Snapshots() []formats.Snapshot               { return t.snapshots }
func (t table) WithView(formats.View) formats.SnapshotTable { return t }
func (t table) CheckWritable() error                        { return nil }

func (t table) Replace(ctx context.Context, commit formats.Commit, rows array.RecordReader, partition []string) (formats.CommitResult, error) {
	if len(partition) > 0 {
		return formats.CommitResult{}, connector.Errorf(connector.ErrUnsupported, "%s cannot be partitioned", t.dir.Path)
	}
	var file bytes.Buffer
	count, err := parquet.Format{}.Write(ctx, formats.Output{Writer: &file}, rows)
	if err != nil {
		return formats.CommitResult{}, err
	}
	result := formats.CommitResult{Snapshot: t.id + 1, Follows: t.id, Rows: count, Schema: rows.Schema()}
	return result, commit.Stage.Commit(fileOf(t.dir, t.id+1), file.Bytes())
}

func (t table) Edit(ctx context.Context, commit formats.Commit, edit formats.Edit) (formats.CommitResult, error) {
	var file bytes.Buffer
	if err := t.Table.(formats.Editor).Rewrite(ctx, &file, edit); err != nil {
		return formats.CommitResult{}, err
	}
	return formats.CommitResult{Snapshot: t.id + 1, Follows: t.id}, commit.Stage.Commit(fileOf(t.dir, t.id+1), file.Bytes())
}
