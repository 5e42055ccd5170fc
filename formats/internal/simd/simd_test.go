package simd

import (
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats/internal/raw"
)

func TestVectorCodeTakesFloatsInFull(t *testing.T) {
	want := []float64{0.30000000000000004, -122.41941550000001, 1.2345678901234567e-5, 0, -1e-7, -1, 123456.789, 2.0 / 3}
	c := &raw.Column{Stride: 1, Len: len(want)}
	for _, f := range want {
		start := len(c.Text)
		c.Text = strconv.AppendFloat(c.Text, f, 'g', -1, 64)
		c.Cells = append(c.Cells, raw.Cell{Start: uint32(start), Size: uint32(len(c.Text) - start)})
	}
	if !longNumbersEnabled {
		t.Log("this processor has no vector code for them")
		return
	}
	got, missed := make([]float64, len(want)), []byte{0}
	Parse(arrow.GetBytes(got), []byte{0}, missed, c, Form{Kind: Float, Point: '.', Whole: 15, Fraction: 15, Long: true})
	if !slices.Equal(got, want) || missed[0] != 0 {
		t.Errorf("got %v, and missed %08b", got, missed[0])
	}
}
