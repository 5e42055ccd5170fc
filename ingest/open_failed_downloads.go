package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A failed download leaves a file that is empty, has only a header, or holds an error
// message. The checks in this file keep such a file from taking the place of real rows.

// checkEmptied returns an error for a file that has just been read without any rows, although it had rows
// when it was last loaded. A log that was rotated is allowed to be empty.
func (r *rotationTracker) checkEmptied(ctx context.Context, f *file) error {
	if r.cfg.AllowEmpty || f.Rows > 0 || f.continues != nil {
		return nil
	}
	previous := f.previous
	if previous == nil || previous.rows() == 0 || previous.awaitsArchiving(r.cfg.spec) {
		return nil
	}
	if rotated, err := r.wasRotated(ctx, previous); rotated || err != nil {
		return err
	}
	return connector.Errorf(connector.ErrNotFound, "%s has no rows, although it had %d when it was loaded, and those are kept; fetch the file again, "+
		"or if it is meant to be empty, set allow_empty", f.Path, previous.rows())
}

// checkRelated refuses a file that shares no column with the table, or lacks its key. No
// setting loads such a file, since each of its rows would be NULL where it matters.
func (o *fileOpener) checkRelated(f *file, layout formats.Layout) error {
	columns := o.table.saved.Columns
	hasTypes := slices.ContainsFunc(columns, func(c learnedColumn) bool { return !c.Untyped })
	if o.table.startsOver() || !hasTypes {
		return nil
	}
	var names []string
	inFile, variants := map[string]bool{}, o.caseVariants(layout)
	for _, field := range layout.Schema.Fields() {
		source := field.Name
		if name, ok := variants[source]; ok {
			source = name
		}
		if name, included := o.cfg.columnName(source); included {
			inFile[strings.ToLower(name)] = true
		}
		names = append(names, field.Name)
	}
	if o.checkHeader(f, layout) != nil { // Leave it to matchColumns, whose error says more.
		return nil
	}
	// In a file without a header, any text parses as one column named column1. So that name proves nothing.
	bareText := len(names) == 1 && areGeneratedNames(names) && len(columns) > 1
	isInFile := func(c connector.Column) bool { return inFile[strings.ToLower(c.Name)] }
	if bareText || !slices.ContainsFunc(o.table.checkpoint.Columns, isInFile) {
		return &connector.ParseError{File: f.Path, Reason: fmt.Sprintf("has none of the columns of the table %s, and begins with %.80q; "+
			"if it is a failed download, fetch it again, and if its columns were renamed, rename them back in fields", o.table.name, strings.Join(names, ","))}
	}
	for _, c := range columns {
		if slices.Contains(o.cfg.Key, c.Name) && !inFile[strings.ToLower(c.Name)] {
			return &connector.ParseError{File: f.Path, Reason: fmt.Sprintf("lacks the key column %q; if it has another name there, rename it in fields", c.Name)}
		}
	}
	return nil
}

// maxUnterminatedHeader is the size up to which a file is checked for being nothing but a cut header.
const maxUnterminatedHeader = 8 << 10

// isUnterminatedHeader reports whether a file is only a header with no line break. Its writer may not
// have finished the names, so the file counts as empty and decides none of the table's columns.
func (f *fingerprint) isUnterminatedHeader(layout formats.Layout) bool {
	header := layout.Options.HeaderRow
	hasHeader := header != nil && *header > 0
	isSeparatedText := layout.Options.Separator != ""
	return f != nil && f.oneLine && isSeparatedText && hasHeader
}

// hasUnterminatedHeader is [fingerprint.isUnterminatedHeader] for a file that has no fingerprint yet.
func (s *source) hasUnterminatedHeader(ctx context.Context, f *file, content connector.Object, layout formats.Layout) bool {
	framing := s.cfg.framingOf(f.Path)
	if f.Size > maxUnterminatedHeader || !framing.text || framing.compression != "" {
		return false
	}
	found, _, err := s.fingerprintOf(ctx, content, f.Size, framing, prefixes{})
	return err == nil && found.isUnterminatedHeader(layout)
}
