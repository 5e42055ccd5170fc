//go:build unix

package decode

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/simd"
	"github.com/berthdata/berth/formats/internal/texttest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func TestVectorCodeKeepsWithinItsBuffers(t *testing.T) {
	if !simd.Enabled {
		t.Log("this processor has only the portable code")
		return
	}
	rng := rand.New(rand.NewPCG(7, 7))
	var areas [4][]byte
	for i := range areas {
		areas[i] = testenv.GuardedBytes(t, 1<<20)
	}
	fenced := func(area, n int) []byte { // The result touches the guard page at one end of its area.
		return areas[area][rng.IntN(2)*(len(areas[area])-n):][:n:n]
	}
	columns := []struct {
		typ   connector.Type
		value func(*rand.Rand) []byte
	}{
		{connector.Int64, texttest.RandomNumber}, {connector.Float64, randomFloat}, {connector.Date, texttest.RandomTimestamp},
		{connector.Datetime.WithDigits(6), texttest.RandomTimestamp}, {connector.Timestamp.WithDigits(6), texttest.RandomTimestamp}, {connector.String, randomString},
	}
	for range 20_000 {
		col := columns[rng.IntN(len(columns))]
		c, form := randomColumn(rng, col.value), Format{Type: col.typ}.simdForm()
		if c.Len == 0 {
			continue
		}
		c.Text = append(fenced(0, len(c.Text))[:0], c.Text...)
		c.Cells = c.Cells[:(c.Len-1)*c.Stride+1]
		c.Cells = append(unsafe.Slice((*raw.Cell)(unsafe.Pointer(&fenced(1, 8*len(c.Cells))[0])), len(c.Cells))[:0], c.Cells...)
		if col.typ == connector.String {
			job := simd.CopyJob{Text: c.Text, Data: fenced(2, len(c.Text)), Ends: arrow.GetData[int32](fenced(3, 4*c.Len)), Cells: c.Cells, Stride: c.Stride}
			if simd.CopyStrings(&job, 0, 0); string(job.Data) != string(c.Text) {
				t.Fatalf("copied %q as %q", c.Text, job.Data)
			}
		} else if form.CanParse(c) {
			width, bitmaps := col.typ.Arrow().(arrow.FixedWidthDataType).Bytes(), areas[3]
			values, filled, missed := fenced(2, width*c.Len), bitmaps[:(c.Len+7)/8], bitmaps[len(bitmaps)-(c.Len+7)/8:]
			if simd.Parse(values, filled, missed, c, form); form.Kind == simd.Timestamp {
				simd.ParseWithOffsets(values, missed, filled, c, form)
			}
		}
	}
}
