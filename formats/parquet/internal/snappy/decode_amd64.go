//go:build !purego

package snappy

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2

//go:noescape
func runAVX2(out, block []byte, to, from int, shapes *[256]tagInfo) (newTo, newFrom int)
