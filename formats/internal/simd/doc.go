// Package simd parses and copies cells with AVX-512, eight numbers or dates at a time.
//
// It handles only plain values, which mean the same under every option. It reports all other
// cells as missed, and the caller passes those to the portable parsers. The results therefore
// never depend on the processor. Callers must check [Form.CanParse] or [Enabled] first.
//
// A plain number has at most 16 characters. It has digits without a needless leading zero, an
// optional minus sign, and an optional decimal mark between two digits.
//
// A plain date is from 1900 to 2099, and is written as 2006-01-02 or in the column's
// [datefmt.Fixed] layout. A plain datetime continues with a T or a space, 15:04:05, and up to
// six digits of a second. A plain timestamp is such a datetime followed by Z.
//
// Two further kinds of value have vector code: numbers of up to 32 characters, and timestamps
// that end in an offset such as +01:00.
package simd
