package bytescan

import "testing"

func TestMarksAgreeWithoutAVX512(t *testing.T) {
	defer func(had bool) { hasAVX512 = had }(hasAVX512)
	hasAVX512 = false
	TestMarksAgreeWithALoop(t)
}
