//go:build !amd64 || purego

package snappy

var vectors = false

func runAVX2(_, _ []byte, to, from int, _ *[256]shape) (newTo, newFrom int) { return to, from }
