//go:build !amd64 || purego

package render

func (*tile) joinVector(dst []byte, row int) ([]byte, int) { return dst, row }
