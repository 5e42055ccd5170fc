package local

import (
	"bytes"
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
)

// An inspector looks at a table or a file that an item is about to replace. It finds the dialect
// that the new content should keep, and the differences that the plan should point out.
//
// Each of its methods pins the old content in a run of its own, and releases it before returning.
// Old content that cannot be read may still be replaced, so most of the methods return no error.
type inspector struct{ runner *runner }

// currentSchema returns the columns that a table has now.
func (in inspector) currentSchema(ctx context.Context, name string, table Table) (*arrow.Schema, error) {
	return inRun(ctx, in.runner, func(ctx context.Context, r *run) (*arrow.Schema, error) {
		source, err := r.OpenTable(ctx, name, table.spec())
		if err != nil {
			return nil, err
		}
		description, err := formats.Describe(source.Table, connector.Scan{Nested: true}, source.Origin)
		return description.Schema, err
	})
}

// noteColumnChanges adds to item how its Columns differ from the columns that the table has now.
func (in inspector) noteColumnChanges(ctx context.Context, item *effects.Item, table Table) {
	schema, err := in.currentSchema(ctx, item.Table, table)
	var before connector.Columns
	if err == nil {
		before, err = filescan.ColumnsAsWritten(item.Format, schema)
	}
	if err != nil {
		item.Notes = append(item.Notes, "the file that is replaced cannot be read: "+err.Error())
		return
	}
	item.ColumnChanges = append(item.ColumnChanges, plans.ColumnChanges(before, item.Columns)...)
}

// checkReplaceable refuses to replace a file that holds more than the table, such as a workbook
// with other sheets.
func (in inspector) checkReplaceable(ctx context.Context, table Table, fileType *filescan.FileType) error {
	container, ok := fileType.Codec.(formats.ReplaceChecker)
	if !ok {
		return nil
	}
	return in.runner.do(ctx, func(ctx context.Context, r *run) error {
		table.IgnoreStoredTypes = true
		old, err := r.pinFile(ctx, table)
		if err != nil {
			return err
		}
		return container.CheckReplace(ctx, formats.Input{Name: old.path, File: old.object, Options: fileType.Options, Limits: r.Options.Limits})
	})
}

// dialectToKeep returns the dialect in which to write columns so that they look like the table's
// current file. If that file exists but cannot be read, it says so in item.
func (in inspector) dialectToKeep(ctx context.Context, item *effects.Item, table Table, fileType *filescan.FileType, columns connector.Columns) filescan.Dialect {
	fromOptions := filescan.Dialect{Options: fileType.Options}
	if !fileType.PlainText {
		return fromOptions
	}
	var dialect filescan.Dialect
	err := in.withTextFile(ctx, table, func(old formats.Table) (err error) {
		dialect, err = filescan.DialectOf(old, fileType.Options, columns)
		return err
	})
	if err == nil {
		return dialect
	}
	if !errors.Is(err, connector.ErrNotFound) {
		item.Notes = append(item.Notes, filescan.DialectNotFoundNote)
	}
	return fromOptions
}

// How much of a file noteDialectChanges looks at.
const (
	dialectSampleBytes = 64 << 10
	dialectSampleRows  = 100
)

// noteDialectChanges adds to item how new content, which starts with head, differs in dialect from
// the text file at path. If either of them cannot be read as a table, there is nothing to note.
func (in inspector) noteDialectChanges(ctx context.Context, item *effects.Item, path string, head []byte) {
	table := Table{Path: path}
	table.Sample = dialectSampleRows
	fileType, err := table.spec().FileTypeOf(path)
	if err != nil {
		return
	}
	replacement, err := filescan.OpenForDialect(ctx, fileType, path, bytes.NewReader(head))
	if err != nil {
		return
	}
	_ = in.withTextFile(ctx, table, func(old formats.Table) error {
		item.Notes = append(item.Notes, filescan.DialectChanges(path, old, replacement)...)
		return nil
	})
}

// withTextFile opens the text file at the table's path, and calls use with it. The file need not fit
// the table's declared or stored types. It fails with [connector.ErrNotFound] if the file is missing or empty.
func (in inspector) withTextFile(ctx context.Context, table Table, use func(formats.Table) error) error {
	return in.runner.do(ctx, func(ctx context.Context, r *run) error {
		untyped := table
		untyped.Columns, untyped.IgnoreStoredTypes = nil, true
		file, err := r.pinFile(ctx, untyped)
		if err != nil {
			return err
		}
		if file.object.Size() == 0 {
			return connector.Errorf(connector.ErrNotFound, "%s is empty", file.path)
		}
		opened, err := r.OpenFormatTable(ctx, "", table.spec(), r.scanFile(file, ""))
		if err != nil {
			fileType, _ := untyped.spec().FileTypeOf(untyped.Path) // Every caller has already found the format.
			opened, err = filescan.OpenForDialect(ctx, fileType, file.path, file.object)
		}
		if err != nil {
			return err
		}
		return use(opened)
	})
}
