package parquet

import (
	"bytes"
	"context"
	"encoding/base64"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/arrowschema"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// FieldIDKey is the key of an Arrow field's metadata that holds its Parquet
// field ID, in decimal.
const FieldIDKey = "PARQUET:field_id"

// Format is the Parquet [formats.Format]. Its only option is Compression, which chooses the codec
// of the pages that it writes.
type Format struct{}

// A table is an opened file. It implements [formats.Table].
type table struct {
	input     *inputFile
	footer    meta.FileMetaData
	schema    *schema
	numRows   int64
	firstRows []int64 // the position in the file of each row group's first row
}

// Open reads the footer. If the file has INT96 timestamps, Open may also read those columns to
// choose their time unit.
func (Format) Open(ctx context.Context, in formats.Input) (_ formats.Table, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	t, err := openTable(ctx, in, func(arrow.Field) bool { return false })
	if err != nil {
		return nil, err
	}
	t.schema.restoreStoredTypes(&t.footer, t.input.Limits.Columns)
	return t, nil
}

// OpenTruncatingInt96 is [Format.Open] for a caller whose own schema gives the precision of
// timestamps. In each top-level field for which truncate returns true, INT96 values are read
// in microseconds, and finer digits are dropped. An Arrow schema stored in the file is ignored.
func OpenTruncatingInt96(ctx context.Context, in formats.Input, truncate func(arrow.Field) bool) (_ formats.Table, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	t, err := openTable(ctx, in, truncate)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func openTable(ctx context.Context, in formats.Input, truncateInt96 func(arrow.Field) bool) (*table, error) {
	in.Limits = in.Limits.WithDefaults()
	t := &table{input: &inputFile{Input: in}}
	if err := t.loadMetadata(ctx, truncateInt96); err != nil {
		return nil, t.input.wrapError(err, "")
	}
	t.schema.markLegacyCalendar(&t.footer)
	return t, nil
}

// loadMetadata reads and validates the footer, and fills in the rest of t from it.
func (t *table) loadMetadata(ctx context.Context, truncateInt96 func(arrow.Field) bool) (err error) {
	if t.footer, err = t.input.readFooter(); err != nil {
		return err
	}
	if t.schema, err = parseSchema(t.footer.Schema, t.input.Limits, nil); err != nil {
		return err
	}
	if err := t.checkRowGroups(); err != nil {
		return err
	}
	if !slices.ContainsFunc(t.schema.leaves, (*leafColumn).isInt96) {
		return nil
	}

	// The type of an INT96 column depends on its values, and those can only be read with a
	// schema. So the schema is parsed a second time, once the types are known.
	t.schema.markTruncatedInt96(truncateInt96)
	int96Types, err := chooseInt96Types(ctx, t.input, &t.footer, t.schema.leaves)
	if err != nil {
		return err
	}
	if t.schema, err = parseSchema(t.footer.Schema, t.input.Limits, int96Types); err != nil {
		return err
	}
	t.schema.markTruncatedInt96(truncateInt96)
	return nil
}

// Layout implements [formats.Table].
func (t *table) Layout() formats.Layout {
	return formats.Layout{
		Schema:          arrow.NewSchema(arrowFields(t.schema.fields), nil),
		Rows:            t.numRows,
		MaxDecodedBytes: maxDecodedBytes(t.footer.RowGroups),
		Options:         t.input.Options,
	}
}

// maxDecodedBytes returns an upper bound on the memory that all rows take once they are decoded,
// or 0 if the bound is too large to represent. The bound is loose because of dictionaries, through
// which every value may be as long as its whole chunk.
func maxDecodedBytes(groups []meta.RowGroup) int64 {
	const widestValue = 32 // a 256-bit decimal, which may be far narrower in the file
	var size float64       // A float cannot overflow.
	for _, group := range groups {
		for _, chunk := range group.Columns {
			if c := chunk.MetaData; c != nil {
				size += float64(c.NumValues) * (float64(c.TotalUncompressedSize) + widestValue)
			}
		}
	}
	if size > 1<<62 {
		return 0
	}
	return int64(size)
}

var _ formats.PartialReader = (*table)(nil)

// UnreadParts implements [formats.PartialReader]. Polars writes all the members of an
// enum into the Arrow schema in the footer, and a rewrite keeps that schema as it is.
func (t *table) UnreadParts() ([]string, error) {
	for _, pair := range t.footer.KeyValueMetadata {
		if pair.Key != arrowschema.Key || pair.Value == nil {
			continue
		}
		schema, _ := base64.StdEncoding.DecodeString(*pair.Value) // If it is corrupt, the part that decodes is searched.
		if bytes.Contains(schema, []byte("_PL_ENUM_VALUES")) {
			return []string{"the members of a Polars enum, which its footer lists"}, nil
		}
	}
	return nil, nil
}
