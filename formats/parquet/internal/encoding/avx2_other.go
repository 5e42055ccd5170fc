//go:build !amd64 || purego

package encoding

var hasAVX2 = false

const noAVX2 = "this processor has no AVX2"

func unpackAVX2(*uint32, *byte, int, uint, uint)                     { panic(noAVX2) }
func belowAVX2(*uint32, int, uint32) int                             { panic(noAVX2) }
func copyPlainAVX2([]byte, []int32, []byte) (int, int)               { panic(noAVX2) }
func copyIndexedAVX2([]byte, []int32, []byte, []int32, []uint32) int { panic(noAVX2) }
