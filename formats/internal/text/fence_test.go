//go:build unix

package text

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func TestVectorCodeKeepsWithinItsBuffers(t *testing.T) {
	if !hasAVX512 {
		t.Log("this processor has only the portable code")
		return
	}
	rng := rand.New(rand.NewPCG(7, 7))
	var areas [4][]byte
	for i := range areas {
		areas[i] = testenv.Fenced(t, 1<<20)
	}
	fenced := func(area, n int) []byte { // It touches one fence or the other.
		return areas[area][rng.IntN(2)*(len(areas[area])-n):][:n:n]
	}
	columns := []struct {
		typ   connector.Type
		value func(*rand.Rand) []byte
	}{
		{connector.Int64, randomNumber}, {connector.Float64, randomFloat}, {connector.Date, randomMoment},
		{connector.Datetime.WithDigits(6), randomMoment}, {connector.Timestamp.WithDigits(6), randomMoment}, {connector.String, randomString},
	}
	for range 20_000 {
		column := columns[rng.IntN(len(columns))]
		c, form := randomColumn(rng, column.value), reading{typ: column.typ}.plainForm()
		if c.n == 0 {
			continue
		}
		c.text = append(fenced(0, len(c.text))[:0], c.text...)
		c.grid = c.grid[:(c.n-1)*c.stride+1]
		c.grid = append(unsafe.Slice((*Cell)(unsafe.Pointer(&fenced(1, 8*len(c.grid))[0])), len(c.grid))[:0], c.grid...)
		if column.typ == connector.String {
			job := copyJob{c.text, fenced(2, len(c.text)), arrow.GetData[int32](fenced(3, 4*c.n)), c.grid, c.stride, 0, 0}
			if copyAVX512(&job, 0, 0); string(job.data) != string(c.text) {
				t.Fatalf("copied %q as %q", c.text, job.data)
			}
		} else if form.fits(c) {
			width, bitmaps := column.typ.Arrow().(arrow.FixedWidthDataType).Bytes(), areas[3]
			values, filled, missed := fenced(2, width*c.n), bitmaps[:(c.n+7)/8], bitmaps[len(bitmaps)-(c.n+7)/8:]
			if parsePlain(values, filled, missed, c, form); form.kind == plainInstant {
				parseOffsets(values, missed, filled, c, form)
			}
		}
	}
}
