package filescan

import (
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/union"
)

// A PinnedFile is the pinned version of a table that is one file.
type PinnedFile struct {
	Origin  connector.Origin
	Content formats.File
	Stored  *StoredOptions // nil unless an effect wrote the file
}

// OpenFile opens a table that is one file. name is empty unless the table is declared.
func (r *Run) OpenFile(ctx context.Context, name string, table TableConfig, file PinnedFile) (*ScanSource, error) {
	opened, err := r.OpenFormatTable(ctx, name, table, file)
	if err != nil {
		return nil, err
	}
	format, _ := table.FileFormat() // It is known, since the file has been opened.
	return &ScanSource{Table: union.Single(file.Origin.Resource, opened), Origin: file.Origin, format: format.Name}, nil
}

// OpenFormatTable is like [Run.OpenFile], but returns the format's own table. That table has no virtual
// columns such as _file, and has the format's optional abilities, such as [formats.Editor].
//
// A text file is read with the declared types first. Its other columns get the types that were
// stored with the file. If none were stored, they get the types that were inferred earlier for the named table.
func (r *Run) OpenFormatTable(ctx context.Context, name string, table TableConfig, file PinnedFile) (formats.Table, error) {
	fileType, err := table.FileTypeOf(table.Path)
	if err != nil {
		return nil, err
	}
	in := formats.Input{Name: file.Origin.Resource, File: file.Content, Options: fileType.Options, Limits: r.Options.Limits}
	if !fileType.Untyped {
		return formats.Open(ctx, fileType.Codec, in)
	}

	stored := file.Stored
	if table.IgnoreStoredTypes {
		stored = nil
	}
	inferred := r.inferredTypesOf(name)
	inferred.mu.Lock()
	defer inferred.mu.Unlock()
	if stored == nil {
		in.Options.Inferred = inferred.columns
	} else if in.Options, err = stored.overriddenBy(in.Options); err != nil {
		return nil, err
	}
	in.Options.Inferred = overlayColumns(in.Options.Inferred, table.Inferred)
	opened, err := formats.Open(ctx, codecFor(fileType, stored), in)
	if err != nil {
		return nil, err
	}

	// Newly inferred types only fill gaps.
	if stored != nil {
		inferred.columns = withoutOutdated(inferred.columns, slices.Concat(stored.Inferred, stored.Columns))
	} else {
		inferred.columns = overlayColumns(opened.Layout().Options.Inferred, inferred.columns)
	}
	return opened, nil
}
