// Package scalar parses and formats numbers, dates and times without allocating. A parser returns the
// exact value or false. None of them trims spaces, and only [ParseFloat] rounds. Where a function has
// a parameter named point, that is the decimal mark: '.' or ','.
//
// The hot paths use SWAR (SIMD within a register). They load eight bytes of text as one little-endian
// 64-bit word, so that the first character is the lowest byte, and then test or convert all eight with
// a few arithmetic operations. XOR with "00000000" turns the characters 0 to 9 into the byte values
// 0 to 9, which the comments call digit values. OR with the same constant turns them back.
//
// Much of the code also avoids branching on data that is unpredictable, such as the sign of a number,
// because a mispredicted branch costs as much as parsing a short cell.
package scalar
