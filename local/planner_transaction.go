package local

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

func (p *planner) transaction(ctx context.Context, e effects.Transaction) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind()}
	return p.builder.Transaction(ctx, item, func(tx *journal.TransactionBuilder) error {
		staged := p.run.runner.projected(tx.Staged)
		tx.Rebase = func(ctx context.Context, change journal.Change) ([]byte, error) {
			return basisChecker{p.root}.rebase(ctx, change, basisChecker{staged.root})
		}
		return staged.do(ctx, func(ctx context.Context, r *run) error {
			steps := stepPlanner{before: p, staged: p.conn.newPlanner(r, p.builder)}
			for i, effect := range e.Items {
				err := steps.add(ctx, effect)
				if err == nil {
					err = tx.EndStep(ctx)
				}
				if err != nil {
					return fmt.Errorf("effect %d%s of the transaction: %w", i+1, idNote(effect), err)
				}
			}
			return nil
		})
	})
}

// idNote names the ID of an effect in an error. It is empty if the effect has none.
func idNote(effect effects.Effect) string {
	if value := reflect.ValueOf(effect); value.Kind() == reflect.Struct {
		if id := value.FieldByName("ID"); id.Kind() == reflect.String && id.String() != "" {
			return fmt.Sprintf(" (ID %q)", id.String())
		}
	}
	return ""
}

// A stepPlanner adds the effects of a transaction. An effect is planned on the root as the earlier
// ones leave it, whereas the versions that it requires are those of the root before the transaction.
type stepPlanner struct{ before, staged *planner }

func (s stepPlanner) add(ctx context.Context, effect effects.Effect) error {
	planner := s.staged
	if write, ok := effect.(effects.WriteFile); ok && write.Ref.Version != "" && planner.root.isStaged(write.Ref.Resource) {
		files := *planner.files
		files.run = s.before.run // Only there does the file still have that version.
		planner = new(*planner)
		planner.files = &files
	}
	required := requirementOf(effect)
	if required.ifVersion == "" && len(localOrigins(required.rows)) == 0 {
		return planner.add(ctx, effect)
	}
	table, isStaged := s.stagedTarget(ctx, required)
	if !isStaged {
		return planner.add(ctx, effect)
	}
	// The versions are checked last. Apply requires the files to be as the steps have seen them, so
	// any change that this check misses fails the Apply.
	err := planner.add(ctx, withoutIfVersion(effect))
	versionErr := s.before.checkVersions(ctx, table, required)
	return cmp.Or(wrapError("changing", cmp.Or(required.table, required.path), versionErr), err)
}

// stagedTarget returns what an effect changes, as it was before the transaction, and reports whether
// earlier effects have changed it. A table that cannot be found is reported when the effect is planned.
func (s stepPlanner) stagedTarget(ctx context.Context, required requirement) (_ Table, isStaged bool) {
	root := s.staged.root
	switch {
	case required.isSource: // It cannot be a link, which saves a system call for each of many moves.
		path, err := disk.Clean(required.path)
		return Table{Path: path}, err == nil && root.staged.Changes(path)
	case required.table == "":
		return Table{Path: required.path}, root.isStaged(required.path)
	}
	now, nowErr := s.staged.catalog.lookupForWrite(ctx, required.table)
	before, beforeErr := s.before.catalog.lookupForWrite(ctx, required.table)
	if beforeErr != nil {
		return now, nowErr == nil
	}
	return before, root.isStaged(before.Path) || (nowErr == nil && root.isStaged(now.Path))
}

// checkVersions fails with [connector.ErrConflict] unless a table is at the required versions.
func (p *planner) checkVersions(ctx context.Context, table Table, required requirement) error {
	path, err := disk.Clean(table.Path)
	if err != nil {
		return err
	}
	versions := append(impliedVersions(p.root, required.rows, path), required.ifVersion)
	err = p.run.runner.do(ctx, func(ctx context.Context, r *run) error {
		switch kind, err := p.root.kindOf(ctx, table); {
		case err != nil:
			return err
		case kind == snapshotKind:
			w, err := newSnapshotWriter(ctx, r, p.builder, p.inspector, table)
			if err != nil {
				return err
			}
			return w.checkVersions(versions)
		case required.table != "" && kind == folderKind:
			folder, err := r.pinFolder(ctx, table)
			if err != nil {
				return err
			}
			return folderReadCheck{root: p.root, store: r.store, folder: folder}.unchanged(ctx, versions, required.rows)
		}
		for _, version := range slices.DeleteFunc(versions, func(version string) bool { return version == "" }) {
			object, err := r.store.Open(ctx, path, version)
			if err != nil {
				return err
			}
			object.Close()
		}
		return nil
	})
	return asConflict(err, connector.ErrChanged)
}

// A requirement is what an effect requires of the table or the file that it changes.
type requirement struct {
	table, path string // one of them is set
	isSource    bool   // the file is removed or moved away
	ifVersion   string
	rows        array.RecordReader // they require the versions at which they were read; may be nil
}

func requirementOf(effect effects.Effect) requirement {
	switch e := effect.(type) {
	case effects.Move:
		return requirement{path: e.Path, isSource: true, ifVersion: e.IfVersion}
	case effects.DeleteFile:
		return requirement{path: e.Path, isSource: true, ifVersion: e.IfVersion}
	case effects.WriteFile:
		return requirement{path: e.Path, ifVersion: e.IfVersion, rows: e.Rows}
	case effects.StoreRows:
		return requirement{table: e.Table, ifVersion: e.IfVersion, rows: e.Rows}
	case effects.CreateTable:
		return requirement{table: e.Table, ifVersion: e.IfVersion, rows: e.Rows}
	case effects.AppendRows:
		return requirement{table: e.Table, ifVersion: e.IfVersion, rows: e.Rows}
	case effects.UpsertRows:
		return requirement{table: e.Table, ifVersion: e.IfVersion, rows: e.Rows}
	case effects.UpdateRows:
		return requirement{table: e.Table, ifVersion: e.IfVersion, rows: e.Rows}
	case effects.ReplaceRows:
		return requirement{table: e.Table, ifVersion: e.IfVersion, rows: e.Rows}
	case effects.DeleteRows:
		return requirement{table: e.Table, ifVersion: e.IfVersion, rows: e.Keys}
	case effects.AlterTable:
		return requirement{table: e.Table, ifVersion: e.IfVersion}
	case effects.DropTable:
		return requirement{table: e.Table, ifVersion: e.IfVersion}
	case effects.CompactTable:
		return requirement{table: e.Table, ifVersion: e.IfVersion}
	case effects.ExpireSnapshots:
		return requirement{table: e.Table, ifVersion: e.IfVersion}
	}
	return requirement{}
}

// withoutIfVersion returns a copy of an effect that [requirementOf] knows, with an empty IfVersion.
func withoutIfVersion(effect effects.Effect) effects.Effect {
	copied := reflect.New(reflect.TypeOf(effect)).Elem()
	copied.Set(reflect.ValueOf(effect))
	copied.FieldByName("IfVersion").SetString("")
	return copied.Interface().(effects.Effect)
}
