package filescan

import (
	"context"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// firstStoredOptions returns the stored options of the first text member, or nil. An effect that changes
// columns does so in every member that has them, so that member stands for the others.
func (f *Folder) firstStoredOptions(ctx context.Context) *StoredOptions {
	first := slices.IndexFunc(f.FileTypes, func(fileType *FileType) bool { return fileType.Untyped })
	if first < 0 || !f.mayHaveStoredOptions(first) {
		return nil
	}
	stored, _ := f.members.StoredOptionsOf(ctx, first) // Any error is reported when the member is opened.
	return stored
}

// withoutOutdated returns the types that a connection remembers for a table, less those that an effect has
// since stored differently, as happens when two columns swap names.
func withoutOutdated(remembered, stored connector.Columns) connector.Columns {
	if len(remembered) == 0 {
		return remembered
	}
	storedTypes := make(map[string]connector.Type, len(stored))
	for _, c := range stored {
		storedTypes[c.Name] = c.Type
	}
	return slices.DeleteFunc(slices.Clone(remembered), func(c connector.Column) bool {
		storedType, isStored := storedTypes[c.Name]
		return isStored && storedType != c.Type
	})
}

// EditColumns implements [formats.ColumnEditor].
func (t editedTable) EditColumns(ctx context.Context, w io.Writer, edit formats.ColumnEdit) (formats.Options, error) {
	editor, ok := t.Table.(formats.ColumnEditor)
	if !ok {
		return formats.Options{}, connector.Errorf(connector.ErrUnsupported,
			"the file was changed after it was stored, and its format cannot change columns in place; store the table again from a query that has the new columns")
	}
	options, err := editor.EditColumns(ctx, w, edit)
	return options, t.format.explain(err)
}
