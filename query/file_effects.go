package query

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A fileRow holds the arguments of one effect on a file. A nil field is a NULL.
// The column names are those that package syntax gives to the query's result.
type fileRow[Content any] struct {
	ID          *string  `berth:"effect id"`
	Path        *string  `berth:"effect path"`
	Destination *string  `berth:"effect destination"`
	Overwrite   *bool    `berth:"effect overwrite"`
	Content     *Content `berth:"effect content"`
}

// contentKind returns the kind of the content column, which is the last one of a [fileRow].
func contentKind(schema *arrow.Schema) connector.Kind {
	t, _ := connector.TypeOf(schema.Field(schema.NumFields() - 1).Type) // Every type in a result has a Berth type.
	return t.Kind()
}

// checkContentType refuses a content column whose values cannot be written to a file.
func checkContentType(schema *arrow.Schema) error {
	switch contentKind(schema) {
	case connector.KindContentRef, connector.KindBytes, connector.KindString, connector.KindJSON:
		return nil
	}
	return connector.Errorf(connector.ErrInvalid, "the content of a file must be text, bytes, the result of SERIALIZE or the content_ref of a contents source")
}

// A fileWrite is a statement that writes, moves or deletes one file for each row of its query.
type fileWrite struct {
	target *target
	query  *compiledQuery
}

func (w fileWrite) explain() string { return w.query.explain() + w.target.explain(w.target.Kind) }

func (w fileWrite) effects(ctx context.Context, ids *itemIDs) ([]effects.Effect, error) {
	rows, err := w.query.start(ctx)
	if err != nil {
		return nil, err
	}
	t := w.target
	switch contentKind(rows.Schema()) {
	case connector.KindContentRef:
		return buildFileEffects(t, rows, ids, func(write *effects.WriteFile, ref connector.ContentRef) {
			// The target can copy one of its own files by reference. Any other file is read through its Run.
			isForeign := ref.Connection != t.Connection || connector.IsURL(ref.Resource)
			if run := w.query.session.runOf(ref.Connection); run != nil && isForeign {
				write.Content = &lazyReader{open: func() (io.ReadCloser, error) { return run.Open(ctx, ref) }}
			} else {
				write.Ref = ref
			}
		})
	case connector.KindBytes:
		return buildFileEffects(t, rows, ids, func(write *effects.WriteFile, content []byte) { write.Content = bytes.NewReader(content) })
	}
	return buildFileEffects(t, rows, ids, func(write *effects.WriteFile, text string) { write.Content = strings.NewReader(text) })
}

func buildFileEffects[Content any](t *target, rows *connector.Reader, ids *itemIDs, setContent func(*effects.WriteFile, Content)) ([]effects.Effect, error) {
	// Read all rows first. The versions of the files are complete only once every listing has been scanned.
	all, err := readFileRows[Content](rows)
	if err != nil {
		return nil, err
	}
	items := make([]effects.Effect, len(all))
	for i, row := range all {
		path := t.pathOf(*row.Path)
		if t.remotes != nil && connector.IsURL(path) {
			// pathOf turns a URL inside the target's bucket or server into a path, so this URL
			// points elsewhere. Locate is called only for its error, which explains that.
			_, _, err := connector.Locate(t.remotes, path)
			return nil, cmp.Or(err, connector.Errorf(connector.ErrInvalid, "%q is not the path of a file", path))
		}
		version := t.fileVersions.get(path)
		id := ids.forRow(*row.ID)
		overwrite := row.Overwrite != nil && *row.Overwrite
		switch t.Kind.(type) { // Kind is an empty effect of the type to build.
		case effects.DeleteFile:
			items[i] = effects.DeleteFile{ID: id, Path: path, IfVersion: version}
		case effects.Move:
			items[i] = effects.Move{ID: id, Path: path, Destination: *row.Destination, Overwrite: overwrite, IfVersion: version}
		default:
			write := effects.WriteFile{ID: id, Path: path, Overwrite: overwrite, IfVersion: version}
			setContent(&write, *row.Content)
			items[i] = write
		}
	}
	return items, nil
}

// readFileRows reads all rows. In the returned rows, only Overwrite can be nil.
// The query fills an argument that the effect does not take with an empty string, so a NULL
// always comes from one of the program's own expressions.
func readFileRows[Content any](rows *connector.Reader) (all []fileRow[Content], _ error) {
	for row, err := range connector.Rows[fileRow[Content]](rows) {
		if err != nil {
			return nil, err
		}
		if row.ID == nil || row.Path == nil || row.Destination == nil || row.Content == nil {
			return nil, connector.Errorf(connector.ErrInvalid, "row %d gives the effect a NULL for its ID, path, destination or content", len(all)+1)
		}
		all = append(all, row)
	}
	return all, nil
}

// A lazyReader opens its file at the first Read, and closes it at the end or at an error.
// A plan may copy thousands of files, which must not all be open at once.
type lazyReader struct {
	open func() (io.ReadCloser, error)
	file io.ReadCloser
	err  error // returned by every later Read
}

func (r *lazyReader) Read(b []byte) (int, error) {
	if r.file == nil && r.err == nil {
		r.file, r.err = r.open()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.file.Read(b)
	if err != nil {
		r.err = err
		r.file.Close()
	}
	return n, err
}
