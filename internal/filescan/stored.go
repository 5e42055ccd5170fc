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

// Stored is the options, types among them, that an effect recorded when it wrote a text file.
type Stored struct {
	formats.Options

	// Edited reports that another program has changed the file since. The types still apply,
	// and a read fails if the file no longer fits them.
	Edited bool
}

// StoredTypesAdvice lists the ways out for a file whose stored types cannot be used.
const StoredTypesAdvice = "store over the file, or read it with the table option ignore_stored_types (--set ignore_stored_types=true)"

// under returns the stored options, overridden by those that the table declares.
func (s *Stored) under(declared formats.Options) (formats.Options, error) {
	options := s.Options
	if s.Edited {
		// An editor may have changed these, and assuming them would give wrong rows with no error.
		options.Encoding, options.SkipRows, options.SkipFooter = "", 0, 0
		if !options.ByPosition && options.HeaderRow != nil && *options.HeaderRow > 0 {
			options.HeaderRow = nil
		}
	}
	options, err := overlay(options, declared)
	if declared.HeaderRow == nil && options.HeaderRow != nil {
		options.HeaderSource = formats.HeaderStored
		if s.Edited {
			options.HeaderSource = formats.HeaderStoredBeforeEdit
		}
	}
	options.Strict = s.strictColumns(declared.Columns)
	return options, err
}

// strictColumns names the stored columns that may have cells from another program, and are not declared.
// The others hold only what an effect wrote, or what it read under a type that the user had declared.
func (s *Stored) strictColumns(declared connector.Columns) []string {
	names, declaredNames := slices.Clone(s.Strict), declared.Names()
	if s.Edited {
		names = s.Columns.Names()
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(declaredNames, name) })
}

// codec returns what opens the file. If the file was edited, that checks it against the stored
// columns, and explains an error that is due to them. The receiver may be nil.
func (s *Stored) codec(kind *Kind) formats.Format {
	if s == nil || !s.Edited {
		return kind.Codec
	}
	declared := kind.Options.Columns.Names()
	stored := slices.DeleteFunc(slices.Concat(s.Columns, s.Inferred).Names(), func(name string) bool { return slices.Contains(declared, name) })
	return editedFormat{kind.Codec, kind.KeyedRecords, stored, kind.Options}
}

// An editedFormat opens a file that was edited after its types were stored.
type editedFormat struct {
	formats.Format
	keyedRecords bool
	columns      []string // those whose type is stored, and not declared
	declared     formats.Options
}

func (f editedFormat) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	table, err := f.Format.Open(ctx, in)
	if err != nil {
		return nil, f.explain(err)
	}
	if !f.keyedRecords { // A sample of JSON need not show every key.
		for _, name := range f.columns {
			if !table.Layout().Schema.HasField(name) {
				return nil, f.explain(&connector.ParseError{File: in.Name, Column: name, Reason: "is missing"})
			}
		}
	}
	return editedTable{table, f, f.ambiguityNotes(ctx, in)}, nil
}

// explain adds the cause and the ways out to an error about a column that has a stored type.
func (f editedFormat) explain(err error) error {
	fault, ok := errors.AsType[*connector.ParseError](err)
	if !ok || !slices.Contains(f.columns, fault.Column) {
		return err
	}
	explained := *fault
	reason := fault.Reason
	switch fault.Problem { // The user neither declared this type nor had it inferred.
	case connector.InferredTypeMismatch:
		reason = fmt.Sprintf("does not fit the type %s: %s", fault.Type, fault.Detail)
	case connector.MissingColumn:
		reason = "is missing: " + fault.Detail
	}
	explained.Problem, explained.Detail = connector.OtherProblem, ""
	explained.Reason = fmt.Sprintf("%s. The file was changed after it was stored, and no longer fits its stored types; correct it, %s", reason, StoredTypesAdvice)
	return &explained
}

type editedTable struct {
	formats.Table
	format editedFormat
	notes  []string
}

func (t editedTable) Layout() formats.Layout {
	layout := t.Table.Layout()
	layout.Notes = slices.Concat(layout.Notes, t.notes)
	return layout
}

func (t editedTable) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	cursor, err := t.Table.Scan(ctx, req)
	if err != nil {
		return nil, err
	}
	return editedCursor{cursor, t.format}, nil
}

func (t editedTable) Rewrite(ctx context.Context, w io.Writer, edit formats.Edit) error {
	editor, ok := t.Table.(formats.Editor)
	if !ok {
		return connector.Errorf(connector.ErrUnsupported, "a file of this format can be replaced, but its rows cannot be changed")
	}
	return t.format.explain(editor.Rewrite(ctx, w, edit))
}

func (t editedTable) Reparse(ctx context.Context, requests []connector.TypeRequest) (formats.Table, error) {
	reparsed, err := formats.Reparse(ctx, t.Table, requests)
	if err != nil {
		return nil, err
	}
	return editedTable{reparsed, t.format, t.notes}, nil
}

func (t editedTable) Style() (formats.Style, error) { return formats.StyleOf(t.Table) }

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

// A memberFormat opens one text member of a folder, which may have been edited since it was stored.
type memberFormat struct {
	formats.Format
	folder *Folder
	index  int
}

func (m memberFormat) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	stored, err := m.folder.members.Stored(ctx, m.index)
	if err != nil {
		return nil, err
	}
	return stored.codec(m.folder.Kinds[m.index]).Open(ctx, in)
}
