package bytescan

import "slices"

// Escapes describes the two-byte escapes in quoted text, such as \n in JSON or "" in CSV.
type Escapes struct {
	Lead  byte      // the first byte of every pair
	Means [128]byte // indexed by the second byte: what the pair stands for, or 0 if it is no escape
}

// Resolve is a vectorized fast path for the caller's own unescaping loop. It unescapes a prefix of text,
// appends the result to dst, and returns the rest, which begins outside any pair. It stops before a Lead that
// starts no pair. Without AVX-512 it does nothing.
func (e *Escapes) Resolve(dst, text []byte) (out, rest []byte) {
	dst = slices.Grow(dst, len(text))
	n, done := resolveVector(dst[len(dst):cap(dst)], text, e)
	return dst[:len(dst)+n], text[done:]
}

// Skip is a vectorized fast path for a caller that steps through the marks of a quoted text, which are the
// positions of Lead and of other. It counts the marks in a prefix of text that ends outside any pair, and
// reports whether that prefix has a pair. It stops before a Lead that starts no pair, and if strict is set,
// before any other mark outside a pair. Without AVX-512 it counts none.
func (e *Escapes) Skip(text []byte, other byte, strict bool) (marks int, paired bool) {
	return skipVector(text, e, other, strict)
}
