package iceberg

import (
	"context"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

func init() { formats.Register(formats.Definition{Name: "iceberg", TableFormat: Format{}}) }

// Format is Apache Iceberg as a [formats.WritableFormat].
type Format struct{}

var _ formats.WritableFormat = Format{}

// Signature implements [formats.TableFormat].
func (Format) Signature() formats.Signature {
	return formats.Signature{Title: "Iceberg", MetadataDir: "metadata", PointerFile: "version-hint.text"}
}

// Detect implements [formats.TableFormat].
func (Format) Detect(ctx context.Context, dir formats.Directory) (bool, error) {
	return Holds(ctx, Folder(dir))
}

// Open implements [formats.TableFormat].
func (Format) Open(ctx context.Context, dir formats.Directory, at formats.TimeTravel) (formats.SnapshotTable, error) {
	t, err := Open(ctx, Folder(dir), Options(at))
	if err != nil {
		return nil, err
	}
	return formatTable{t}, nil
}

// New implements [formats.WritableFormat].
func (Format) New(dir formats.Directory) formats.WritableTable { return formatTable{New(Folder(dir))} }

// CheckColumns refuses times with more than six digits of a second, which format version 2 cannot store.
func (Format) CheckColumns(columns connector.Columns) error {
	const microsecondDigits = 6
	for _, c := range columns {
		element := c.Type
		for element.Kind() == connector.KindArray {
			element = element.Elem()
		}
		if element.Scale() > microsecondDigits && element.Kind() != connector.KindDecimal {
			return connector.Errorf(connector.ErrUnsupported, "column %q is %s, and Iceberg's version 2 stops at microseconds", c.Name, c.Type)
		}
	}
	return nil
}

// CheckBasis implements [formats.WritableFormat].
func (Format) CheckBasis(ctx context.Context, dir formats.Directory, basis []byte) error {
	return CheckBasis(ctx, Folder(dir), basis)
}

// FindCommit implements [formats.WritableFormat].
func (Format) FindCommit(ctx context.Context, dir formats.Directory, effect string, basis []byte) (effects.Status, error) {
	return Find(ctx, Folder(dir), effect, basis)
}

// A formatTable is a [Table] behind the interfaces of package formats.
type formatTable struct{ *Table }

var (
	_ formats.Merger     = formatTable{}
	_ formats.Purger     = formatTable{}
	_ formats.Maintainer = formatTable{}
)

func (t formatTable) WithView(view formats.View) formats.SnapshotTable {
	return formatTable{t.Reaching(view.OpenURL).For(view.Columns, view.Where)}
}

func (t formatTable) Snapshots() (all []formats.Snapshot) {
	for _, s := range t.Table.Snapshots() {
		total := func(key string) *int64 {
			if n, err := strconv.ParseInt(s.Summary[key], 10, 64); err == nil {
				return &n
			}
			return nil
		}
		all = append(all, formats.Snapshot{
			ID: s.ID, Parent: s.Parent, Time: s.Time, Operation: s.Operation, Current: s.Current, Summary: s.Summary,
			Effect: s.Summary[EffectKey], Rows: total("total-records"), DataFiles: total("total-data-files"),
		})
	}
	return all
}

func (t formatTable) NarrowTypes() (types map[string]string) {
	names := map[arrow.Type]string{arrow.INT32: "int", arrow.FLOAT32: "float", arrow.EXTENSION: "uuid"} // No other type is an extension.
	for _, f := range t.Layout().Schema.Fields() {
		if name, isNarrow := names[f.Type.ID()]; isNarrow {
			if types == nil {
				types = map[string]string{}
			}
			types[f.Name] = name
		}
	}
	return types
}

func targetOf(c formats.Commit) Target {
	return Target{Stage: c.Stage, Effect: c.Effect, Checkpoint: c.Checkpoint, Piecemeal: c.SmallFiles}
}

func commitResultOf(r Result, err error) (formats.CommitResult, error) {
	result := formats.CommitResult{
		Snapshot: r.Snapshot, Follows: r.Follows, Rows: r.Rows, Added: r.Added, Removed: r.Removed, Schema: r.Schema,
		Expired: r.Ended, Unsearched: r.Unsearched, Notes: r.Notes, Basis: r.Basis,
	}
	for _, change := range r.Changed {
		result.Changed = append(result.Changed, formats.FileChange(change))
	}
	return result, err
}

func (t formatTable) Replace(ctx context.Context, c formats.Commit, rows array.RecordReader, partition []string) (formats.CommitResult, error) {
	return commitResultOf(t.Table.Replace(ctx, targetOf(c), rows, partition))
}

func (t formatTable) Edit(ctx context.Context, c formats.Commit, edit formats.Edit) (formats.CommitResult, error) {
	return commitResultOf(t.Table.Edit(ctx, targetOf(c), edit))
}

func (t formatTable) Purge(ctx context.Context, c formats.Commit, edit formats.Edit, matches func(arrow.RecordBatch) (bool, error)) (formats.CommitResult, error) {
	return commitResultOf(t.Table.Purge(ctx, targetOf(c), edit, matches))
}

func (t formatTable) Compact(ctx context.Context, c formats.Commit) (formats.CommitResult, error) {
	return commitResultOf(t.Table.Compact(ctx, targetOf(c)))
}

func (t formatTable) Expire(ctx context.Context, c formats.Commit, before time.Time, keep int) (formats.CommitResult, error) {
	return commitResultOf(t.Table.Expire(ctx, targetOf(c), before, keep))
}

func (t formatTable) Maintain(ctx context.Context, c formats.Commit, keep int) (formats.CommitResult, error) {
	return commitResultOf(t.Table.Maintain(ctx, targetOf(c), keep))
}

func (t formatTable) Merge(ctx context.Context, c formats.Commit, m formats.Merge) (formats.CommitResult, error) {
	searches := func() (all []Search) {
		for _, s := range m.Searches() {
			all = append(all, Search{Request: s.Request, Sample: s.Sample, Match: func(batch arrow.RecordBatch) (Change, error) {
				change, err := s.Match(batch)
				return Change(change), err
			}})
		}
		return all
	}
	return commitResultOf(t.Table.Merge(ctx, targetOf(c), Merge{Insert: m.Insert, Searches: searches, Clears: m.Clears}))
}

func (t formatTable) Altered(alterations []formats.Alteration) (formats.Merger, error) {
	var changes []Alteration
	for _, a := range alterations {
		changes = append(changes, Alteration{Column: a.Column, Type: a.Type, Values: ValuePolicy(a.Values)})
	}
	altered, err := t.Table.Altered(changes)
	if err != nil {
		return nil, err
	}
	return formatTable{altered}, nil
}

func (t formatTable) Evolution(rows *arrow.Schema, isBlank func(column string) (bool, error)) (alterations []formats.Alteration, _ error) {
	changes, err := t.Table.Evolution(rows, isBlank)
	for _, a := range changes {
		alterations = append(alterations, formats.Alteration{Column: a.Column, Type: a.Type, Values: formats.ValuePolicy(a.Values)})
	}
	return alterations, err
}
