//go:build !amd64

package render

func (*tile) joinVector(dst []byte, row int) ([]byte, int) { return dst, row }
