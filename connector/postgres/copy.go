package postgres

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// copyData is an io.Reader that encodes rows as the input of a binary COPY.
type copyData struct {
	columns []database.Column
	rows    array.RecordReader

	mu       sync.Mutex // The driver reads on a goroutine that may outlast the COPY.
	err      error
	encoders []encoder
	row, end int
	buffer   []byte
	unread   bytes.Reader
}

const copyHeader, copyTrailer = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", "\xff\xff"

func newCopyData(columns []database.Column, rows array.RecordReader) *copyData {
	d := &copyData{columns: columns, rows: rows, encoders: make([]encoder, len(columns))}
	d.unread.Reset([]byte(copyHeader))
	return d
}

func (d *copyData) Read(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.unread.Len() == 0 {
		if d.err != nil {
			return 0, d.err
		}
		d.buffer = d.buffer[:0]
		d.err = d.fill(len(p))
		d.unread.Reset(d.buffer)
	}
	return d.unread.Read(p)
}

// fill encodes about size bytes of rows.
func (d *copyData) fill(size int) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if d.row == d.end {
		return d.advance()
	}
	dst := d.buffer
	for ; d.row < d.end && len(dst) < size-size/16; d.row++ {
		dst = binary.BigEndian.AppendUint16(dst, uint16(len(d.encoders)))
		for _, encode := range d.encoders {
			dst = encode(dst, d.row)
		}
	}
	d.buffer = dst
	return nil
}

func (d *copyData) advance() (err error) {
	if !d.rows.Next() {
		if err := d.rows.Err(); err != nil {
			return err
		}
		d.buffer = append(d.buffer, copyTrailer...)
		return io.EOF
	}
	batch := d.rows.RecordBatch()
	d.row, d.end = 0, int(batch.NumRows())
	for i := 0; i < len(d.columns) && err == nil; i++ {
		d.encoders[i], err = encoderOf(batch.Column(i), d.columns[i].Tag)
	}
	return err
}

// stop makes sure that the driver reads no more rows, and returns the error of the rows, if any.
func (d *copyData) stop() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err, d.err = d.err, io.ErrClosedPipe; err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
		return nil
	}
	return err
}
