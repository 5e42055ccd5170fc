// Package arrowstream is a file format from outside Berth that records its own types: the Arrow IPC stream.
package arrowstream

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

func init() {
	formats.Register(formats.Definition{Name: "arrowstream", Extensions: []string{".arrowstream"}, Codec: format{}})
}

type format struct{}

// Open reads only the schema, which starts the stream.
func (format) Open(_ context.Context, in formats.Input) (formats.Table, error) {
	newReader := func() (*ipc.Reader, error) { return ipc.NewReader(io.NewSectionReader(in.File, 0, in.File.Size())) }
	malformed := func(err error) error { return &connector.ParseError{File: in.Name, Reason: err.Error()} }

	start, err := newReader()
	if err != nil {
		return nil, malformed(err)
	}
	defer start.Release()
	return formats.FromBatches(start.Schema(), func(context.Context, formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			reader, err := newReader()
			if err != nil {
				yield(nil, malformed(err))
				return
			}
			defer reader.Release()
			for reader.Next() {
				reader.RecordBatch().Retain() // yield takes over one reference.
				if !yield(reader.RecordBatch(), nil) {
					return
				}
			}
			if reader.Err() != nil {
				yield(nil, malformed(reader.Err()))
			}
		}
	}), nil
}

func (format) Write(_ context.Context, out formats.Output, rows array.RecordReader) (count int64, err error) {
	w := ipc.NewWriter(out.Writer, ipc.WithSchema(arrow.NewSchema(rows.Schema().Fields(), nil)))
	for err == nil && rows.Next() {
		count += rows.RecordBatch().NumRows()
		err = w.Write(rows.RecordBatch())
	}
	return count, errors.Join(err, rows.Err(), w.Close())
}
