package filescan

import (
	"context"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/union"
)

// A File is the pinned file of a table.
type File struct {
	Origin  connector.Origin
	Content formats.File
	Stored  *Stored // nil if no effect wrote it
}

// OpenFile opens a table that is one file.
func (r *Run) OpenFile(ctx context.Context, name string, table Table, file File) (*Opened, error) {
	decoded, err := r.Decode(ctx, name, table, file)
	if err != nil {
		return nil, err
	}
	format, _ := table.FileFormat() // Decode has found it.
	return &Opened{Table: union.Single(file.Origin.Resource, decoded), Origin: file.Origin, format: format.Name}, nil
}

// Decode opens a file as its format does, with no virtual columns. Text is read
// under what is declared, then what it was stored with, then what the connection
// has inferred for its table, if that has a name.
func (r *Run) Decode(ctx context.Context, name string, table Table, file File) (formats.Table, error) {
	kind, err := table.KindOf(table.Path)
	if err != nil {
		return nil, err
	}
	in := formats.Input{Name: file.Origin.Resource, File: file.Content, Options: kind.Options, Limits: r.Options.Limits}
	if !kind.Text {
		return formats.Open(ctx, kind.Codec, in)
	}
	if table.IgnoreStoredTypes {
		file.Stored = nil
	}
	known := r.runs.inference(name)
	known.Lock()
	defer known.Unlock()
	if file.Stored == nil {
		in.Options.Inferred = known.columns
	} else if in.Options, err = file.Stored.under(in.Options); err != nil {
		return nil, err
	}
	in.Options.Inferred = merged(in.Options.Inferred, table.Inferred)
	decoded, err := formats.Open(ctx, file.Stored.codec(kind), in)
	if err != nil {
		return nil, err
	}
	if file.Stored != nil {
		known.columns = merged(known.columns, slices.Concat(file.Stored.Inferred, file.Stored.Columns))
	} else {
		known.columns = merged(decoded.Layout().Options.Inferred, known.columns)
	}
	return decoded, nil
}

// An inference is the types that a declared table was found to have. It is locked
// while the table is opened, for two Runs must not each infer their own.
type inference struct {
	sync.Mutex
	columns connector.Columns
}

// inference returns that of a declared table, or a new one for a bare path.
func (rs *Runs) inference(name string) *inference {
	known := new(inference)
	if name != "" {
		known, _ = rs.inferred.Get(name, func() (*inference, error) { return known, nil })
	}
	return known
}
