//go:build !purego

package render

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

// joinVector is joinRow from row on, for as long as dst has room. It returns the next row.
func (t *tile) joinVector(dst []byte, row int) ([]byte, int) {
	if !hasAVX2 || t.words == 0 || cap(dst)-len(dst) < 2*slack {
		return dst, row
	}
	n, next := joinAVX2(dst[len(dst):cap(dst)-2*slack], t, row)
	return dst[:len(dst)+n], next
}

//go:noescape
func joinAVX2(dst []byte, t *tile, row int) (n, next int)
