//go:build !amd64 || purego

package encoding

var vectors = false

const noVectors = "this processor has no AVX2"

func unpackAVX2(*uint32, *byte, int, uint, uint)                     { panic(noVectors) }
func belowAVX2(*uint32, int, uint32) int                             { panic(noVectors) }
func copyPlainAVX2([]byte, []int32, []byte) (int, int)               { panic(noVectors) }
func copyIndexedAVX2([]byte, []int32, []byte, []int32, []uint32) int { panic(noVectors) }
