//go:build !purego

package text

import (
	"golang.org/x/sys/cpu"

	"github.com/berthdata/berth/internal/text/scalar"
)

var (
	hasAVX512 = cpu.X86.HasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT &&
		cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512CD && cpu.X86.HasAVX512DQ
	hasLongNumbers = hasAVX512 && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2
)

// A plainJob is what the vector code is given.
type plainJob struct {
	plainForm              // first, so that its fields have the same offsets
	values, filled, missed *byte
	grid                   *Cell
	rows, stride           int
	text                   []byte
}

// parsePlain stores the plain values of c that fit form, and zero for every other
// cell. It sets a bit of filled for each cell that is not empty, and of missed for
// those among them that it did not parse. It returns how many are empty.
func parsePlain(values, filled, missed []byte, c *cells, form plainForm) (empty int) {
	grid := c.grid[:(c.n-1)*c.stride+1]
	job := &plainJob{form, &values[0], &filled[0], &missed[0], &grid[0], c.n, c.stride, c.text}
	if form.kind != plainScaled && form.kind != plainFloat {
		return momentsAVX512(job)
	}
	empty = numbersAVX512(job)
	if form.long && hasLongNumbers {
		longNumbersAVX512(job)
	}
	return empty
}

//go:noescape
func numbersAVX512(job *plainJob) (empty int)

// longNumbersAVX512 parses what it can of the missed cells, and clears their bits.
// It leaves the last rows, if they are fewer than eight.
//
//go:noescape
func longNumbersAVX512(job *plainJob)

//go:noescape
func momentsAVX512(job *plainJob) (empty int)

//nolint:unused // The assembly reads it.
var powersOfTen = [16]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

//nolint:unused // The assembly reads it.
var floatPowers = [2][8]float64{{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}, {1, 1e8, 1e16}}

const firstYear, months = 1900, 200 * 12

// monthStarts has the first day of each month of a plain date, and of the next.
var monthStarts [months + 1]int32

func init() {
	for i := range monthStarts {
		monthStarts[i], _ = scalar.Days(firstYear+i/12, 1+i%12, 1)
	}
}
