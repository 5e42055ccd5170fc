//go:build !amd64 || purego

package bytescan

func findVector([]uint32, []byte, uint32, byte, byte, bool) (n, done int) { return 0, 0 }

func resolveVector(_, _ []byte, _ *Escapes) (n, done int) { return 0, 0 }

func skipVector([]byte, *Escapes, byte, bool) (marks int, paired bool) { return 0, false }
