package decode

import (
	"bytes"
	"encoding/base64"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/simd"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// shortString is the length up to which a string is copied with moves of a fixed size.
// The data buffer has this many spare bytes, because those moves write past the string's end.
const shortString = 32

// allocateVariableWidth allocates the buffers of a variable-width array, with room for the text
// of every cell plus extraPerRow bytes. The caller stores the offset at which each row ends in
// ends. The empty cells are made NULL.
func (d *decoder) allocateVariableWidth(extraPerRow int) (offsetBuffer, dataBuffer *memory.Buffer, ends []int32, data []byte) {
	size, empty := shortString+extraPerRow*d.Len, 0
	for row := range d.Len {
		cell := d.At(row)
		size += int(cell.Len())
		empty += int(oneIfEmpty(cell))
	}
	d.setEmptyCellsNull(empty)

	offsetBuffer, offsets := pool.Buffer[int32](d.mem, d.Len+1)
	offsets[0] = 0
	dataBuffer, data = pool.Buffer[byte](d.mem, size)
	return offsetBuffer, dataBuffer, offsets[1:], data
}

func (d *decoder) decodeStrings(dt arrow.DataType) arrow.ArrayData {
	offsetBuffer, dataBuffer, ends, data := d.allocateVariableWidth(0)
	text, cells, stride, size := d.Text, d.Cells, d.Stride, 0

	// The vector code copies runs of cells that need no unescaping. In JSON they must also be
	// quoted, because an unquoted cell may be an array or an object.
	job := simd.CopyJob{Text: text, Data: data, Ends: ends, Cells: cells, Stride: stride, FlagMask: raw.Escaped}
	if d.JSON {
		job.FlagMask, job.WantFlags = raw.Quoted|raw.Escaped, raw.Quoted
	}

	for row := 0; row < len(ends); row++ {
		if simd.Enabled && cells[row*stride].Size&job.FlagMask == job.WantFlags {
			row, size = simd.CopyStrings(&job, row, size)
			if row == len(ends) {
				break
			}
		}
		switch cell := cells[row*stride]; {
		case cell.Size == 0:
		case cell.Size&raw.Escaped != 0:
			if extended, ok := d.Unescape(data[:size], cell.In(text), cell.IsQuoted()); ok {
				size = len(extended)
			} else {
				d.reject(row)
			}
		case d.IsNested(cell):
			d.reject(row)
		case cell.Len() <= shortString && int(cell.Start)+shortString <= len(text):
			// Two fixed moves cost less than a call to copy, which branches on the length.
			from, to := text[cell.Start:][:shortString], data[size:][:shortString]
			*(*[16]byte)(to), *(*[16]byte)(to[16:]) = [16]byte(from), [16]byte(from[16:])
			size += int(cell.Len())
		default:
			size += copy(data[size:], cell.In(text))
		}
		ends[row] = int32(size)
	}
	dataBuffer.ResizeNoShrink(size)
	return d.finish(dt, offsetBuffer, dataBuffer)
}

// decodeVariableWidth calls appendValue for each cell that is not NULL. The value that it
// appends must be no longer than the cell and two quotes.
func (d *decoder) decodeVariableWidth(dt arrow.DataType, appendValue func(dst []byte, row int) ([]byte, bool)) arrow.ArrayData {
	offsetBuffer, dataBuffer, ends, data := d.allocateVariableWidth(len(`""`))
	data = data[:0]
	for row := range ends {
		if d.At(row).Size != 0 {
			if extended, ok := appendValue(data, row); ok {
				data = extended
			} else {
				d.reject(row)
			}
		}
		ends[row] = int32(len(data))
	}
	dataBuffer.ResizeNoShrink(len(data))
	return d.finish(dt, offsetBuffer, dataBuffer)
}

// appendBytes decodes a cell from base64. In JSON, the cell must be a string.
func (d *decoder) appendBytes(dst []byte, row int) ([]byte, bool) {
	value, ok := d.Value(row)
	dst, err := base64.StdEncoding.AppendDecode(dst, bytes.TrimSpace(value))
	return dst, ok && err == nil && (!d.JSON || d.At(row).IsQuoted())
}

// appendJSON appends a cell as the text of a valid JSON value.
func (d *decoder) appendJSON(dst []byte, row int) ([]byte, bool) {
	if !d.JSON {
		if d.Trimmed(row) == nil {
			d.setNull(row)
			return dst, true
		}
		value, ok := d.Value(row)
		return append(dst, value...), ok && jsontext.Valid(value, d.depth)
	}

	// The value was validated when the block was split.
	cell := d.At(row)
	if cell.IsQuoted() {
		cell = raw.Cell{Start: cell.Start - 1, Size: cell.Len() + 2} // Include the quotes.
	} else if raw.ScanNonFinite(d.Text, int(cell.Start)) >= 0 {
		return jsontext.AppendQuoted(dst, cell.In(d.Text)), true
	}
	return append(dst, cell.In(d.Text)...), true
}
