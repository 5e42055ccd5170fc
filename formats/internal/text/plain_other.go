//go:build !amd64 || purego

package text

var hasAVX512, hasLongNumbers = false, false

func parsePlain(_, _, _ []byte, _ *cells, _ plainForm) (empty int) { panic("unreachable") }

func copyAVX512(*copyJob, int, int) (next, grown int) { panic("unreachable") }
