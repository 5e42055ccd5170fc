//go:build !amd64 || purego

package simd

import "github.com/berthdata/berth/formats/internal/raw"

// Enabled reports whether the vector code can run. In this build it cannot.
var Enabled = false

var longNumbersEnabled = false //nolint:unused // Tests read it.

// Parse must not be called in this build.
func Parse(_, _, _ []byte, _ *raw.Column, _ Form) (nulls int) { panic("unreachable") }

// CopyStrings must not be called in this build.
func CopyStrings(*CopyJob, int, int) (nextRow, newSize int) { panic("unreachable") }
