//go:build !purego

package text

//go:noescape
func copyAVX512(job *copyJob, row, size int) (next, grown int)
