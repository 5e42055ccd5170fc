//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "parse_amd64.h"

// This file parses plain numbers. See parse_amd64.h for the registers.

// HEAD and TAIL are the two words of the 16 bytes that end where the cell ends.
#define HEAD     Z30
#define TAIL     Z31
#define NEGATIVE K4

#define SIXTY_FOUR Z24
#define MINUS      Z25
#define POINTS     Z26
#define E8         Z27
#define WHOLE      Z28

// AFTER_MARK sets reg to the number of bits of word that follow its last decimal mark,
// or to 64 if it has none.
#define AFTER_MARK(word, reg) \
	VPCMPEQB POINTS, word, K7; \
	VPMOVM2B K7, reg;          \
	VPLZCNTQ reg, reg

// func numbersAVX512(job *parseJob) (nulls int)
TEXT ·numbersAVX512(SB), NOSPLIT, $64-16
	MOVQ job+0(FP), R11
	BEGIN
	SPLAT($64, SIXTY_FOUR)
	SPLAT($0x2d00000000000000, MINUS)
	SPLAT($100000000, E8)
	SPLAT(Form_Whole(R11), WHOLE)
	VPBROADCASTB Form_Point(R11), POINTS
	VPXORQ       ZEROS, POINTS, POINTS

step:
	LOAD_CELLS
	VPSUBQ   ONE, LENGTH, Z5
	VPCMPUQ  BELOW, SIXTEEN, Z5, GOOD, GOOD
	KORTESTB GOOD, GOOD
	JZ       store
	LOAD_PAIRS(LAST_BYTES, HEAD, TAIL)

	// Check whether the first character is a minus sign. If so, leave it out of LENGTH.
	VPSLLQ    $3, LENGTH, Z7
	VPCMPUQ   ABOVE, SIXTY_FOUR, Z7, K5
	VPBLENDMQ HEAD, TAIL, K5, Z5
	VPROLVQ   Z7, Z5, Z5
	VPSLLQ    $56, Z5, Z5
	VPCMPEQQ  MINUS, Z5, NEGATIVE
	VPSUBQ    ONE, LENGTH, NEGATIVE, LENGTH

	// Convert the digits to their values, and clear the bytes before the number.
	VPSLLQ  $3, LENGTH, Z7
	VPXORQ  ZEROS, TAIL, TAIL
	VPXORQ  ZEROS, HEAD, HEAD
	VPSRLVQ Z7, ALL, Z5
	VPANDNQ TAIL, Z5, TAIL
	VPSUBUSW SIXTY_FOUR, Z7, Z7
	VPSRLVQ Z7, ALL, Z5
	VPANDNQ HEAD, Z5, HEAD

	// Remove the decimal mark, by moving the digits before it one byte towards the end.
	AFTER_MARK(TAIL, Z7)
	AFTER_MARK(HEAD, Z6)
	VPCMPEQQ   SIXTY_FOUR, Z7, K5
	VPADDQ     Z6, Z7, K5, Z7
	VPSRLQ     $3, Z7, PLACES
	VPSRLVQ    Z7, ALL, Z8
	VPSLLQ     $8, TAIL, Z5
	VPSRLQ     $56, HEAD, Z6
	VPORQ      Z6, Z5, Z5
	VPTERNLOGQ $0xd8, Z8, Z5, TAIL
	VPSUBUSW   SIXTY_FOUR, Z7, Z7
	VPSRLVQ    Z7, ALL, Z8
	VPSLLQ     $8, HEAD, Z5
	VPTERNLOGQ $0xd8, Z8, Z5, HEAD

	// Check that only digits are left, and that a decimal mark had a digit after it.
	VPMAXUB     HEAD, TAIL, Z5
	EACH_AT_MOST(NINES, Z5)
	VPTESTMQ    PLACES, PLACES, GOOD, GOOD
	VPCMPUQ     BELOW, SIXTEEN, PLACES, K5
	VPSUBQ      ONE, LENGTH, K5, LENGTH
	VMOVDQA64.Z PLACES, K5, PLACES

	FOLD(HEAD)
	FOLD(TAIL)
	VPMULUDQ E8, HEAD, VALUE
	VPADDQ   TAIL, VALUE, VALUE

	// Check that the digits on each side of the mark fit the Form, and that the first digit
	// is not a zero unless it is the only one before the mark.
	VPCMPUQ  AT_MOST, FRACTION, PLACES, GOOD, GOOD
	VPSUBQ   ONE, LENGTH, Z5
	VPSUBQ   PLACES, Z5, Z6
	VPCMPUQ  BELOW, WHOLE, Z6, GOOD, GOOD
	VPTESTMQ Z6, Z6, K5
	POWER_OF_TEN(Z5)
	VPCMPUQ  BELOW, Z5, VALUE, K5, K5
	KANDNB   GOOD, K5, GOOD

	CMPB    Form_Kind(R11), $const_Float
	JEQ     float
	VPSUBQ  PLACES, FRACTION, Z5
	POWER_OF_TEN(Z5)
	VPMULLQ Z5, VALUE, VALUE
	VPXORQ  Z5, Z5, Z5
	VPSUBQ  VALUE, Z5, NEGATIVE, VALUE
	JMP     store

float:
	// Both operands are exact, so the quotient is rounded once.
	POWER_OF_TEN(PLACES)
	VCVTQQ2PD PLACES, Z5
	VCVTQQ2PD VALUE, VALUE
	VDIVPD    Z5, VALUE, VALUE
	VPSLLQ    $63, ONE, Z5
	VPORQ     Z5, VALUE, NEGATIVE, VALUE

store:
	VMOVDQA64.Z VALUE, GOOD, VALUE
	VMOVDQU64   VALUE, ROWS, (DI)
	ADDQ        $64, DI
	FINISH_CELLS
	JNZ         step

	VZEROUPPER
	MOVQ R12, nulls+8(FP)
	RET
