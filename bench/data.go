package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// A dataset is so many rows of a shape.
type dataset struct {
	shape
	size int
}

func (b *bench) large(s shape) dataset { return dataset{s, int(float64(s.rows) * b.scale)} }

// generate streams the rows, which are always the same.
func (d dataset) generate() array.RecordReader {
	schema := d.columns().Schema()
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		builder, r := array.NewRecordBuilder(memory.DefaultAllocator, schema), rand.New(rand.NewPCG(1, 2))
		for row := range d.size {
			for i, f := range d.fields {
				f.add(builder.Field(i), r, row)
			}
			if full := (row+1)%(1+(1<<19)/len(d.fields)) == 0; (full || row == d.size-1) && !yield(builder.NewRecordBatch(), nil) {
				return
			}
		}
	})
}

// file returns the name of the dataset's file with an extension, which it makes
// if need be. Parquet is written by pyarrow, so that its layout is not ours.
func (b *bench) file(d dataset, extension string) (string, error) {
	name := fmt.Sprintf("%s-%d.%s", strings.ReplaceAll(d.name, " ", "-"), d.size, extension)
	if _, err := os.Stat(b.path(name)); err == nil {
		return name, nil
	}
	partial := b.path("out/partial")
	if err := b.write(partial, local.Table{Path: name}, d.generate()); err != nil {
		return "", err
	}
	if extension == "parquet" {
		if _, err := b.peers.ask(request{Job: "tables.rewrite_parquet", Path: partial}); err != nil {
			return "", err
		}
	}
	return name, os.Rename(partial, b.path(name))
}

// write makes a file at path in the format and the dialect of a table.
func (b *bench) write(path string, like local.Table, rows array.RecordReader) error {
	defer rows.Release()
	format, options, err := like.Codec()
	if err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = format.Write(b.ctx, formats.Output{Writer: f, Options: options}, rows)
	return errors.Join(err, f.Sync(), f.Close())
}
