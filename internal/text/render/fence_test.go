//go:build unix

package render_test

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/internal/text/render"
)

// fenced returns n random bytes, after which any access faults.
func fenced(t *testing.T, r *arrowtest.Random, n int) []byte {
	t.Helper()
	pages := testenv.GuardedBytes(t, n)
	b := pages[len(pages)-n:]
	for i := range b {
		if i%8 < 3 || r.IntN(20) == 0 { // Most values are small enough for the vector code.
			b[i] = byte(r.IntN(256))
		}
	}
	return b
}

// The NULLs here lie over arbitrary values.
func TestAFormKeepsWithinItsBuffers(t *testing.T) {
	form := render.NewRecordTemplate([]string{"[", "]\n"}, "null")
	for seed := range 500 {
		r := arrowtest.New(t, seed)
		dt := arrowtest.Pick[arrow.DataType](r, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float64,
			&arrow.Decimal128Type{Precision: 38, Scale: 2}, arrow.FixedWidthTypes.Boolean,
			arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Timestamp_us)
		offset, rows := r.IntN(20), 1+r.IntN(200)
		buffer := func(bits int) *memory.Buffer { return memory.NewBufferBytes(fenced(t, r, ((offset+rows)*bits+7)/8)) }
		buffers := []*memory.Buffer{arrowtest.Pick(r, nil, buffer(1)), buffer(dt.(arrow.FixedWidthDataType).BitWidth())}
		nulls := 0
		if buffers[0] != nil {
			nulls = array.UnknownNullCount
		}
		c, err := render.JSONColumn(array.MakeFromData(array.NewData(dt, rows, buffers, nil, nulls, offset)))
		if err != nil {
			t.Fatal(err)
		}
		var want []byte
		for row := range rows {
			want = append(c.Cell(append(want, '['), row), "]\n"...)
		}
		if got := form.Append(fenced(t, r, len(want)+r.IntN(80))[:0], []render.Column{c}, rows); !bytes.Equal(got, want) {
			t.Fatalf("seed %d, %s:\ngot  %q\nwant %q", seed, dt, got, want)
		}
	}
}
