//go:build !amd64 || purego

package snappy

var hasAVX2 = false

func runAVX2(_, _ []byte, to, from int, _ *[256]tagInfo) (newTo, newFrom int) { return to, from }
