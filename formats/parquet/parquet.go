// Package parquet reads and writes Apache Parquet files, straight between pages
// and Arrow buffers. Give [Format] to [formats.Open], or call its Write.
//
// A read goes from the footer (footer.go, schema.go) through the row groups and
// pages that may match (scan.go, bounds.go, bloom.go, candidates.go) and their
// batches (job.go, sizer.go, scout.go) to pages (pages.go, share.go), values and levels (chunk.go),
// and arrays (assemble.go). A write cuts rows into groups (cut.go, draft.go), takes arrays
// apart (shred.go), encodes pages (encode.go) and lays out the file (file.go). A rewrite
// (rewrite.go) finds what changes (match.go), and then copies a row group (copy.go)
// or reads, changes (change.go) and writes it.
package parquet

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// FieldIDKey is the key of an Arrow field's metadata that holds its Parquet
// field ID, in decimal.
const FieldIDKey = "PARQUET:field_id"

// Format is the Parquet [formats.Format]. Its one option is Compression, for the pages that it writes.
type Format struct{}

// A table is an opened file.
type table struct {
	formats.Input
	schema       *schema
	footer       meta.FileMetaData
	footerOffset int64 // where the footer starts
	numRows      int64
	firstRows    []int64 // the first row of each row group
}

// Open reads the footer. It may also read an INT96 column, to choose its unit.
func (Format) Open(ctx context.Context, in formats.Input) (_ formats.Table, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	opened, err := OpenTruncatingInt96(ctx, in, func(arrow.Field) bool { return false })
	if err == nil {
		opened.(*table).restoreStoredTypes()
	}
	return opened, err
}

// OpenTruncatingInt96 is [Format.Open] for a caller whose own schema gives the precision of
// timestamps. In each top-level field for which truncate returns true, INT96 values are read
// in microseconds, and finer digits are dropped. An Arrow schema stored in the file is ignored.
func OpenTruncatingInt96(ctx context.Context, in formats.Input, truncate func(arrow.Field) bool) (_ formats.Table, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	in.Limits = in.Limits.WithDefaults()
	t := &table{Input: in}
	if err := t.open(ctx, truncate); err != nil {
		return nil, t.wrapError(err, "")
	}
	t.markJulian()
	return t, nil
}

func (t *table) open(ctx context.Context, truncate func(arrow.Field) bool) (err error) {
	if err := t.readFooter(); err != nil {
		return err
	}
	if t.schema, err = parseSchema(t.footer.Schema, t.Limits, nil); err != nil {
		return err
	}
	if err := t.checkGroups(); err != nil {
		return err
	}
	if !slices.ContainsFunc(t.schema.leaves, (*leafColumn).isInt96) {
		return nil
	}
	t.markTruncated(truncate)
	types, err := t.int96Types(ctx)
	if err != nil {
		return err
	}
	if t.schema, err = parseSchema(t.footer.Schema, t.Limits, types); err != nil {
		return err
	}
	t.markTruncated(truncate) // The leaves are new.
	return nil
}

func (t *table) Layout() formats.Layout {
	return formats.Layout{Schema: arrow.NewSchema(arrowFields(t.schema.fields), nil), Rows: t.numRows, MostDecoded: t.maxDecodedBytes(), Options: t.Options}
}

// wrapError names the file, and the column unless it is empty, in err.
func (t *table) wrapError(err error, column string) error {
	switch {
	case err == nil:
		return nil
	case encoding.IsCorrupt(err):
		return &connector.ParseError{File: t.Name, Column: column, Reason: err.Error()}
	case column != "":
		return fmt.Errorf("%s: column %q: %w", t.Name, column, err)
	}
	return fmt.Errorf("%s: %w", t.Name, err)
}

func corruptf(format string, args ...any) error {
	return encoding.CorruptError(fmt.Sprintf(format, args...))
}
