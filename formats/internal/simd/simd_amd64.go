//go:build !purego

package simd

import (
	"golang.org/x/sys/cpu"

	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/scalar"
)

// Enabled reports whether the processor can run the vector code. Only tests may change it.
var Enabled = cpu.X86.HasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT &&
	cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512CD && cpu.X86.HasAVX512DQ

// longNumbersEnabled reports whether the processor can also run longNumbersAVX512.
var longNumbersEnabled = Enabled && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2

// A parseJob holds the arguments of the parsers in assembly.
type parseJob struct {
	Form // It comes first, so that the offsets of its fields are also offsets in parseJob.

	values, filled, missed *byte
	cells                  *raw.Cell
	rows, stride           int
	text                   []byte
}

// Parse stores in values each plain value of c that fits form, and zero for every other cell.
// It writes two bitmaps with one bit for each row: filled has the cells that are not NULL, and
// missed has those of them that were not parsed. It returns the number of NULL cells.
//
// It may be called only if [Form.CanParse] is true.
func Parse(values, filled, missed []byte, c *raw.Column, form Form) (nulls int) {
	cells := c.Cells[:(c.Len-1)*c.Stride+1] // The assembly checks no bounds, so they are checked here.
	job := &parseJob{
		Form: form, values: &values[0], filled: &filled[0], missed: &missed[0],
		cells: &cells[0], rows: c.Len, stride: c.Stride, text: c.Text,
	}
	if form.Kind != Scaled && form.Kind != Float {
		return datesAVX512(job)
	}
	nulls = numbersAVX512(job)
	if form.Long && longNumbersEnabled {
		longNumbersAVX512(job)
	}
	return nulls
}

//go:noescape
func numbersAVX512(job *parseJob) (nulls int)

// longNumbersAVX512 parses what it can of the missed cells, and clears their bits in missed.
// It skips the last group of rows if that has fewer than eight.
//
//go:noescape
func longNumbersAVX512(job *parseJob)

//go:noescape
func datesAVX512(job *parseJob) (nulls int)

// CopyStrings copies the cells of a column to job.Data, starting at row and at the offset size.
// It stops at the end of the column or at the first cell that cannot be copied, and returns
// that row and the new size of the data.
//
// It may be called only if [Enabled] is true, and row must exist.
//
//go:noescape
func CopyStrings(job *CopyJob, row, size int) (nextRow, newSize int)

// The assembly sees only the types and constants of its own package, through go_asm.h.
// These declarations make those of other packages visible to it.
//
//nolint:unused // The assembly reads them.
type (
	rawCell     raw.Cell
	fixedLayout datefmt.Fixed
)

//nolint:unused // The assembly reads them.
const (
	quoted        = raw.Quoted
	escaped       = raw.Escaped
	secondsPerDay = datefmt.SecondsPerDay
)

//nolint:unused // The assembly reads it.
var powersOfTen = [16]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// floatPowers gives 10^n as floatPowers[0][n%8] * floatPowers[1][n/8].
//
//nolint:unused // The assembly reads it.
var floatPowers = [2][8]float64{{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}, {1, 1e8, 1e16}}

// A plain date is in one of the months from January of firstYear on.
const firstYear, months = 1900, 200 * 12

// monthStarts has the first day of each of those months, and of the month after the last.
var monthStarts [months + 1]int32

func init() {
	for i := range monthStarts {
		monthStarts[i], _ = scalar.Days(firstYear+i/12, 1+i%12, 1)
	}
}
