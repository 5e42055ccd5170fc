//go:build !purego

package bytescan

import "golang.org/x/sys/cpu"

var (
	hasAVX2   = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT
	hasAVX512 = hasAVX2 && cpu.X86.HasBMI2 &&
		cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2
)

// findVector is findPortable for the whole 64-byte blocks of text. It returns the number of marks, and
// how many bytes it has scanned. dense is a hint that there are many marks, which speeds up the AVX2 code.
func findVector(dst []uint32, text []byte, base uint32, a, b byte, dense bool) (n, done int) {
	done = len(text) &^ 63
	switch {
	case done == 0 || !hasAVX2:
		return 0, 0
	case hasAVX512:
		return findAVX512(&dst[0], &text[0], done, base, a, b), done
	}
	return findAVX2(&dst[0], &text[0], done, base, a, b, ' '-1, dense), done
}

//go:noescape
func findAVX2(dst *uint32, text *byte, length int, base uint32, a, b, atMost byte, dense bool) int

//go:noescape
func findAVX512(dst *uint32, text *byte, length int, base uint32, a, b byte) int

// resolveVector returns how many bytes it wrote, and how many it read.
func resolveVector(dst, text []byte, e *Escapes) (n, done int) {
	if len(text) == 0 || !hasAVX512 {
		return 0, 0
	}
	return resolveAVX512(&dst[0], &text[0], len(text), e)
}

//go:noescape
func resolveAVX512(dst, text *byte, length int, e *Escapes) (n, done int)

func skipVector(text []byte, e *Escapes, other byte, strict bool) (marks int, paired bool) {
	if len(text) < 64 || !hasAVX512 {
		return 0, false
	}
	return skipAVX512(&text[0], len(text)&^63, e, other, strict)
}

//go:noescape
func skipAVX512(text *byte, length int, e *Escapes, other byte, strict bool) (marks int, paired bool)
