//go:build !purego

package snappy

import "golang.org/x/sys/cpu"

var vectors = cpu.X86.HasAVX2

//go:noescape
func runAVX2(out, block []byte, to, from int, shapes *[256]shape) (newTo, newFrom int)
