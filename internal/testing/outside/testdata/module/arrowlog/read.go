package arrowlog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

// logs is the [connector.Connector] that reads the tables.
type logs Config

func errNoTable(name string) error {
	return connector.Errorf(connector.ErrNotFound, "there is no table %q", name)
}

func (l logs) path(table string, n int) string {
	return filepath.Join(l.Dir, table+"."+strconv.Itoa(n))
}

// list describes the files that a table has now.
func (l logs) list(table string) (files []fs.FileInfo, _ error) {
	for {
		info, err := os.Stat(l.path(table, len(files)))
		if errors.Is(err, fs.ErrNotExist) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		files = append(files, info)
	}
}

func (l logs) Sources(context.Context) (sources []connector.Source, _ error) {
	for _, name := range slices.Sorted(maps.Keys(l.Tables)) {
		sources = append(sources, connector.Source{Name: name, Key: l.Tables[name].Key, Site: "host:local", Effects: []string{effects.AppendRows{}.Kind()}})
	}
	return sources, nil
}

// Begin pins each table by listing its files, which never change.
func (l logs) Begin(_ context.Context, opts connector.RunOptions) (_ connector.Run, err error) {
	r := &run{logs: l, opts: opts, pinned: map[string][]fs.FileInfo{}}
	for name := range l.Tables {
		if r.pinned[name], err = l.list(name); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (logs) Close() error { return nil }

type run struct {
	logs   logs
	opts   connector.RunOptions
	pinned map[string][]fs.FileInfo
	closed atomic.Bool
}

func (r *run) Describe(_ context.Context, scan connector.Scan) (connector.Description, error) {
	table, origin, err := r.table(scan.Source)
	if err != nil {
		return connector.Description{}, err
	}
	return formats.Describe(table, scan, origin)
}

func (r *run) Read(ctx context.Context, scan connector.Scan) (*connector.Reader, error) {
	table, origin, err := r.table(scan.Source)
	if err != nil {
		return nil, err
	}
	return formats.Read(ctx, table, scan, r.opts, origin)
}

func (r *run) Open(context.Context, connector.ContentRef) (io.ReadSeekCloser, error) {
	return nil, connector.Errorf(connector.ErrUnsupported, "a log has no files to open")
}

func (r *run) Close() error {
	r.closed.Store(true)
	return nil
}

// table returns the pinned rows. Package formats adds projection, filters and limits on rows.
func (r *run) table(name string) (formats.Table, connector.Origin, error) {
	files, ok := r.pinned[name]
	if !ok {
		return nil, connector.Origin{}, errNoTable(name)
	}
	batches := func(context.Context, formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			if err := r.readFiles(files, yield); err != nil {
				yield(nil, err)
			}
		}
	}
	origin := connector.Origin{Resource: name, Version: strconv.Itoa(len(files))}
	return formats.FromBatches(r.logs.Tables[name].Columns.Schema(), batches), origin, nil
}

func (r *run) readFiles(files []fs.FileInfo, yield func(arrow.RecordBatch, error) bool) error {
	if r.closed.Load() {
		return connector.Errorf(connector.ErrInvalid, "the Run is closed")
	}
	for _, file := range files {
		if limit := r.opts.Limits.Bytes; limit > 0 && file.Size() > limit {
			return connector.Errorf(connector.ErrLimit, "%s is larger than the limit of %d bytes", file.Name(), limit)
		}
		data, err := os.ReadFile(filepath.Join(r.logs.Dir, file.Name()))
		if err != nil {
			return err
		}
		reader, err := ipc.NewReader(bytes.NewReader(data))
		if err != nil {
			return err
		}
		for reader.Next() {
			reader.RecordBatch().Retain() // yield takes over one reference.
			if !yield(reader.RecordBatch(), nil) {
				return nil
			}
		}
		if reader.Err() != nil {
			return reader.Err()
		}
	}
	return nil
}
