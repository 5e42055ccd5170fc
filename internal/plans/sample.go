package plans

import (
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/effects"
)

// MaxSamples is the most rows that an item shows in each role.
const MaxSamples = 5

// SampleRows returns a reader that passes rows on, and appends the first [MaxSamples] of them to
// samples as they go by. It makes no pass of its own over the rows, and keeps no batch.
//
// The caller reads the result in place of rows, with which it shares a reference count. The result is not a
// *connector.Reader, so it should wrap the rows last, once they have the types in which they are written.
func SampleRows(rows array.RecordReader, role effects.Role, samples *[]effects.Sample) array.RecordReader {
	return &samplingReader{RecordReader: rows, role: role, samples: samples, wanted: MaxSamples}
}

type samplingReader struct {
	array.RecordReader
	role    effects.Role
	samples *[]effects.Sample
	wanted  int // how many more rows to sample
}

func (r *samplingReader) Next() bool {
	if !r.RecordReader.Next() {
		return false
	}
	batch := r.RecordBatch()
	for row := 0; r.wanted > 0 && row < int(batch.NumRows()); row++ {
		*r.samples = append(*r.samples, effects.Sample{Role: r.role, Row: FormatRow(batch, row)})
		r.wanted--
	}
	return true
}
