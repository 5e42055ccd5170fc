package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/local"
)

// A dataset is a number of rows of one shape.
type dataset struct {
	shape
	size int
}

// inputs generates the files that the jobs read. An input gets its final name only once it is
// complete, so one that exists can be reused by a later run.
type inputs struct {
	berth *berth
	peers *peers
	scale float64 // a factor for the rows of the large datasets
}

// large returns the large dataset of a shape.
func (in *inputs) large(s shape) dataset { return dataset{s, int(float64(s.rows) * in.scale)} }

// generate streams the rows. They are the same on every run.
func (d dataset) generate() array.RecordReader {
	const cellsPerBatch = 1 << 19
	schema, rowsPerBatch := d.columns().Schema(), 1+cellsPerBatch/len(d.fields)
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		builder, r := array.NewRecordBuilder(memory.DefaultAllocator, schema), rand.New(rand.NewPCG(1, 2))
		for row := range d.size {
			for i, f := range d.fields {
				f.add(builder.Field(i), r, row)
			}
			endsBatch := (row+1)%rowsPerBatch == 0 || row == d.size-1
			if endsBatch && !yield(builder.NewRecordBatch(), nil) {
				return
			}
		}
	})
}

// file returns the name of a dataset's file with an extension, and generates the file if it is
// missing. A Parquet file is rewritten by pyarrow, so that its layout does not favor Berth.
func (in *inputs) file(d dataset, extension string) (string, error) {
	name := fmt.Sprintf("%s-%d.%s", strings.ReplaceAll(d.name, " ", "-"), d.size, extension)
	if _, err := os.Stat(in.berth.path(name)); err == nil {
		return name, nil
	}
	partial := in.berth.path("out/partial")
	if err := in.berth.writeFile(partial, local.Table{Path: name}, d.generate()); err != nil {
		return "", err
	}
	if extension == "parquet" {
		if _, err := in.peers.run(request{Job: "tables.rewrite_parquet", Path: partial}); err != nil {
			return "", err
		}
	}
	return name, os.Rename(partial, in.berth.path(name))
}

// folder generates a folder of files, with perFolder in each subfolder, unless it exists.
// It calls create with the path of each file, without an extension.
func (in *inputs) folder(name string, files, perFolder int, create func(stem string, i int) error) error {
	if _, err := os.Stat(in.berth.path(name)); err == nil {
		return nil
	}
	partial := in.berth.path("out/partial-" + name)
	for i := range files {
		stem := filepath.Join(partial, fmt.Sprintf("%03d/%06d", i/perFolder, i))
		if err := os.MkdirAll(filepath.Dir(stem), 0o777); err != nil {
			return err
		}
		if err := create(stem, i); err != nil {
			return err
		}
	}
	return os.Rename(partial, in.berth.path(name))
}

// split generates a folder whose files share the rows of a dataset, unless it exists.
func (in *inputs) split(d dataset, files int, name, extension string) error {
	rows := d.generate()
	defer rows.Release()
	var used int64 // how many rows of the current batch are in files already
	return in.folder(name, files, files, func(stem string, i int) error {
		var parts []arrow.RecordBatch
		for need := int64(d.size*(i+1)/files - d.size*i/files); need > 0; {
			isFirstBatch := i == 0 && used == 0
			if isFirstBatch || used == rows.RecordBatch().NumRows() {
				used = 0
				if !rows.Next() {
					return rows.Err()
				}
			}
			n := min(need, rows.RecordBatch().NumRows()-used)
			parts = append(parts, rows.RecordBatch().NewSlice(used, used+n))
			used += n
			need -= n
		}
		file, err := array.NewRecordReader(rows.Schema(), parts)
		if err != nil {
			return err
		}
		return in.berth.writeFile(stem+"."+extension, local.Table{Path: "file." + extension}, file)
	})
}
