package union

import (
	"context"
	"io"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// Single adds the virtual columns _file and _line to a table that is one file.
func Single(path string, file formats.Table) formats.Table { return singleFile{path, file} }

type singleFile struct {
	path string
	file formats.Table
}

func (s singleFile) Layout() formats.Layout {
	layout := s.file.Layout()
	layout.Virtual = virtualFields
	return layout
}

func (s singleFile) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	layout := s.file.Layout()
	numStored := layout.Schema.NumFields()
	wantsVirtual := len(req.Fields) > 0 && req.Fields[len(req.Fields)-1] >= numStored
	if !wantsVirtual {
		return s.file.Scan(ctx, req)
	}

	// Read the file as the only member of a table that has the same schema.
	schema := newTableSchema(layout.Schema.Fields(), numStored, pathColumns{members: []Member{{Path: s.path}}})
	if len(schema.paths.prune(req, schema.pathBounds)) == 0 {
		return skippedFile{ctx}, nil
	}
	mapping := newColumnMapping(schema, layout)
	for field := range numStored {
		mapping.fileIndex[field] = field
	}
	return newProjection(schema, mapping, req, schema.project(req.Fields)).scan(ctx, s.file, 0)
}

// Reparse implements [formats.Reparser].
func (s singleFile) Reparse(ctx context.Context, requests []connector.TypeRequest) (formats.Table, error) {
	file, err := formats.Reparse(ctx, s.file, requests)
	if err != nil {
		return nil, err
	}
	return singleFile{s.path, file}, nil
}

// skippedFile is the cursor of a file that a filter on _file has ruled out.
type skippedFile struct{ ctx context.Context }

func (s skippedFile) Next() (formats.Job, error) {
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	return nil, io.EOF
}

func (skippedFile) Stats() connector.Stats { return connector.Stats{FilesSkipped: 1} }
func (skippedFile) Notes() []string        { return nil }
func (skippedFile) Close()                 {}
