//go:build !purego

package encoding

import "golang.org/x/sys/cpu"

// hasAVX2 reports whether the functions below can run.
var hasAVX2 = cpu.X86.HasAVX2

//go:noescape
func unpackAVX2(out *uint32, data *byte, groups int, bit, width uint)

//go:noescape
func belowAVX2(levels *uint32, groups int, level uint32) int

//go:noescape
func copyPlainAVX2(out []byte, offsets []int32, data []byte) (copied, size int)

//go:noescape
func copyIndexedAVX2(out []byte, offsets []int32, data []byte, starts []int32, indexes []uint32) (copied int)
