package filescan

import (
	"context"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// withoutOutdated returns the types that a connection remembers for a folder, less those that an effect has
// since stored differently, as happens when two columns swap names. An effect that changes columns does so in
// every member that has them, so it is enough to look at the first text member.
func (f *Folder) withoutOutdated(ctx context.Context, remembered connector.Columns) connector.Columns {
	first := slices.IndexFunc(f.FileTypes, func(fileType *FileType) bool { return fileType.Untyped })
	if len(remembered) == 0 || first < 0 || !f.mayHaveStoredOptions(first) {
		return remembered
	}
	stored, _ := f.members.StoredOptionsOf(ctx, first) // Any error is reported when the member is opened.
	if stored == nil {
		return remembered
	}
	storedTypes := make(map[string]connector.Type, len(stored.Inferred))
	for _, c := range stored.Inferred {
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
