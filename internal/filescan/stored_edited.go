package filescan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// codecFor returns the format that opens a text file. stored is nil unless an effect wrote the file.
func codecFor(fileType *FileType, stored *StoredOptions) formats.Format {
	if stored == nil || !stored.Edited {
		return fileType.Codec
	}
	storedNames := slices.Concat(stored.Columns, stored.Inferred).Names()
	return editedFormat{
		Format:        fileType.Codec,
		keyedRecords:  fileType.KeyedRecords,
		storedColumns: withoutDeclared(storedNames, fileType.Options.Columns),
		declared:      fileType.Options,
	}
}

// An editedFormat opens a file that another program changed after its types were stored. It checks
// that the file still has the stored columns. It also explains the errors that the stored types
// cause, because the user never chose those types and may not know of them.
type editedFormat struct {
	formats.Format
	keyedRecords  bool
	storedColumns []string // the columns whose type is stored, and not declared
	declared      formats.Options
}

func (f editedFormat) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	table, err := f.Format.Open(ctx, in)
	if err != nil {
		return nil, f.explain(err)
	}
	if !f.keyedRecords { // A key that is missing from a sample of JSON may still appear later.
		for _, name := range f.storedColumns {
			if !table.Layout().Schema.HasField(name) {
				return nil, f.explain(&connector.ParseError{File: in.Name, Column: name, Reason: "is missing"})
			}
		}
	}
	return editedTable{Table: table, format: f, ambiguityNotes: f.findAmbiguities(ctx, in)}, nil
}

// explain adds the cause and the remedies to a parse error in a column that has a stored type.
// It returns any other error, or nil, unchanged.
func (f editedFormat) explain(err error) error {
	parseErr, ok := errors.AsType[*connector.ParseError](err)
	if !ok || !slices.Contains(f.storedColumns, parseErr.Column) {
		return err
	}
	// The usual wording for these two problems calls the type inferred or declared, and it is neither.
	reason := parseErr.Reason
	switch parseErr.Problem {
	case connector.InferredTypeMismatch:
		reason = fmt.Sprintf("does not fit the type %s: %s", parseErr.Type, parseErr.Detail)
	case connector.MissingColumn:
		reason = "is missing: " + parseErr.Detail
	}
	explained := *parseErr
	explained.Problem, explained.Detail = connector.OtherProblem, ""
	explained.Reason = fmt.Sprintf("%s. The file was changed after it was stored, and no longer fits its stored types; correct it, %s", reason, StoredTypesAdvice)
	return &explained
}

// An editedTable is a file that an [editedFormat] has opened.
type editedTable struct {
	formats.Table
	format         editedFormat
	ambiguityNotes []string
}

func (t editedTable) Layout() formats.Layout {
	layout := t.Table.Layout()
	layout.Notes = slices.Concat(layout.Notes, t.ambiguityNotes)
	layout.AmbiguityNotes = t.ambiguityNotes
	return layout
}

func (t editedTable) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	cursor, err := t.Table.Scan(ctx, req)
	if err != nil {
		return nil, err
	}
	return editedCursor{Cursor: cursor, format: t.format}, nil
}

// Rewrite implements [formats.Editor].
func (t editedTable) Rewrite(ctx context.Context, w io.Writer, edit formats.Edit) error {
	editor, ok := t.Table.(formats.Editor)
	if !ok {
		return connector.Errorf(connector.ErrUnsupported, "a file of this format can be replaced, but its rows cannot be changed")
	}
	return t.format.explain(editor.Rewrite(ctx, w, edit))
}

// RecordFile implements [formats.RecordCopier].
func (t editedTable) RecordFile() (formats.RecordFile, error) { return formats.RecordFileOf(t.Table) }

// UnreadParts implements [formats.PartialReader].
func (t editedTable) UnreadParts() ([]string, error) {
	if partial, ok := t.Table.(formats.PartialReader); ok {
		return partial.UnreadParts()
	}
	return nil, nil
}

// LateColumns implements [formats.SampledSchema].
func (t editedTable) LateColumns(ctx context.Context) ([]string, error) {
	if sampled, ok := t.Table.(formats.SampledSchema); ok {
		return sampled.LateColumns(ctx)
	}
	return nil, nil
}

// Reparse implements [formats.Reparser].
func (t editedTable) Reparse(ctx context.Context, requests []connector.TypeRequest) (formats.Table, error) {
	reparsed, err := formats.Reparse(ctx, t.Table, requests)
	if err != nil {
		return nil, err
	}
	t.Table = reparsed
	return t, nil
}

// Style implements [formats.Styled].
func (t editedTable) Style() (formats.Style, error) { return formats.StyleOf(t.Table) }

// An editedCursor explains the errors of its jobs.
type editedCursor struct {
	formats.Cursor
	format editedFormat
}

func (c editedCursor) Next() (formats.Job, error) {
	decode, err := c.Cursor.Next()
	if err != nil {
		return nil, err
	}
	return func() (arrow.RecordBatch, error) {
		batch, err := decode()
		return batch, c.format.explain(err)
	}, nil
}
