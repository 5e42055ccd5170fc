package text

import (
	"bytes"
	"encoding/base64"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// slack is how far past its end a short string may be copied.
const slack = 32

// buffers returns the offsets of a column of varying width, and room for its
// text with extra bytes to a row. It makes NULL of the empty cells.
func (d *decoder) buffers(extra int) (offsetBuf, dataBuf *memory.Buffer, offsets []int32, data []byte) {
	size, empty := slack+extra*d.n, 0
	for row := range d.n {
		cell := d.at(row)
		size, empty = size+int(cell.Len()), empty+int((uint64(cell.Size)-1)>>63)
	}
	d.nullEmpty(empty)
	offsetBuf, offsets = pool.Buffer[int32](d.mem, d.n+1)
	dataBuf, data = pool.Buffer[byte](d.mem, size)
	offsets[0] = 0
	return offsetBuf, dataBuf, offsets[1:], data
}

// A copyJob is what the vector code is given. It copies strings from a row on, up
// to the first cell that is not empty and whose flags differ from quotes.
type copyJob struct {
	text, data    []byte
	ends          []int32
	grid          []Cell
	stride        int
	flags, quotes uint32
}

func (d *decoder) strings(dt arrow.DataType) arrow.ArrayData {
	offsetBuf, dataBuf, ends, data := d.buffers(0)
	text, grid, stride, size := d.text, d.grid, d.stride, 0
	job := copyJob{text, data, ends, grid, stride, Escaped, 0}
	if d.json {
		job.flags, job.quotes = Quoted|Escaped, Quoted
	}
	for row := 0; row < len(ends); row++ {
		if hasAVX512 && grid[row*stride].Size&job.flags == job.quotes {
			if row, size = copyAVX512(&job, row, size); row == len(ends) {
				break
			}
		}
		switch cell := grid[row*stride]; {
		case cell.Size == 0:
		case cell.Size&Escaped != 0:
			if out, ok := d.unescape(data[:size], cell.In(text), cell.Size&Quoted != 0); ok {
				size = len(out)
			} else {
				d.reject(row)
			}
		case d.nested(cell):
			d.reject(row)
		case cell.Len() <= slack && int(cell.Start)+slack <= len(text):
			// Two fixed moves cost less than a call that branches on the length.
			from, to := text[cell.Start:][:slack], data[size:][:slack]
			*(*[16]byte)(to), *(*[16]byte)(to[16:]) = [16]byte(from), [16]byte(from[16:])
			size += int(cell.Len())
		default:
			size += copy(data[size:], cell.In(text))
		}
		ends[row] = int32(size)
	}
	dataBuf.ResizeNoShrink(size)
	return d.finish(dt, offsetBuf, dataBuf)
}

// varying decodes with add, which appends the value of a cell that is not NULL.
// That is at most the cell and its quotes.
func (d *decoder) varying(dt arrow.DataType, add func(dst []byte, row int) ([]byte, bool)) arrow.ArrayData {
	offsetBuf, dataBuf, ends, data := d.buffers(2)
	data = data[:0]
	for row := range ends {
		if d.at(row).Size != 0 {
			if out, ok := add(data, row); ok {
				data = out
			} else {
				d.reject(row)
			}
		}
		ends[row] = int32(len(data))
	}
	dataBuf.ResizeNoShrink(len(data))
	return d.finish(dt, offsetBuf, dataBuf)
}

func (d *decoder) appendBytes(dst []byte, row int) ([]byte, bool) {
	value, ok := d.value(row)
	dst, err := base64.StdEncoding.AppendDecode(dst, bytes.TrimSpace(value))
	return dst, ok && err == nil && (!d.json || d.at(row).Size&Quoted != 0)
}

func (d *decoder) appendJSON(dst []byte, row int) ([]byte, bool) {
	cell := d.at(row)
	if d.json { // Splitting has checked it.
		if cell.Size&Quoted != 0 {
			cell = Cell{cell.Start - 1, cell.Len() + 2}
		} else if nonFinite(d.text, int(cell.Start)) >= 0 {
			return jsontext.AppendQuoted(dst, cell.In(d.text)), true
		}
		return append(dst, cell.In(d.text)...), true
	}
	if d.trimmed(row) == nil {
		d.setNull(row)
		return dst, true
	}
	value, ok := d.value(row)
	return append(dst, value...), ok && jsontext.Valid(value, d.depth)
}
