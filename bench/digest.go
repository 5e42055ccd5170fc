package main

import (
	"errors"
	"fmt"
	"hash/maphash"
	"os"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
)

// A digest is a checksum of every value in some rows. It does not depend on their order.
type digest struct {
	rows int64
	sum  uint64
}

var seed = maphash.MakeSeed()

// digestOf returns the digest of rows after converting them to the given columns. It releases rows.
func digestOf(rows array.RecordReader, columns connector.Columns) (d digest, err error) {
	defer rows.Release()
	var text []byte
	schema := columns.Schema()
	for rows.Next() {
		batch, err := column.ConvertBatch(pool.Allocator, rows.RecordBatch(), schema)
		if err != nil {
			return d, err
		}
		object, err := render.Object(schema.Fields(), batch.Columns())
		if err != nil {
			return d, err
		}
		for row := range int(batch.NumRows()) {
			text = object(text[:0], row)
			d.rows++
			d.sum += maphash.Bytes(seed, text)
		}
		batch.Release()
	}
	return d, rows.Err()
}

// digests caches the digest of each dataset, so that its rows need not be generated for every job.
var digests = map[string]digest{}

func (d dataset) digest() (_ digest, err error) {
	key := fmt.Sprint(d.name, d.size)
	if _, known := digests[key]; !known {
		digests[key], err = digestOf(d.generate(), d.columns())
	}
	return digests[key], err
}

// matches fails if err is not nil or got differs from d. It takes the results of a call that returns a digest.
func (d digest) matches(got digest, err error) error {
	if err == nil && got.rows != d.rows {
		return fmt.Errorf("%d rows, not %d", got.rows, d.rows)
	}
	if err == nil && got != d {
		return errors.New("the values differ")
	}
	return err
}

// checkIPCFile returns a function that compares the Arrow IPC stream in a file with d.
func (d digest) checkIPCFile(columns connector.Columns) func(path string) error {
	return func(path string) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		rows, err := ipc.NewReader(f)
		if err != nil {
			return err
		}
		return d.matches(digestOf(rows, columns))
	}
}
