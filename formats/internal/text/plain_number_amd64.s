//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "plain_amd64.h"

#define HEAD     Z30 // the first of the 16 bytes that end with a cell
#define TAIL     Z31
#define NEGATIVE K4

#define SIXTY_FOUR Z24
#define MINUS      Z25
#define POINTS     Z26
#define E8         Z27
#define WHOLE      Z28

// AFTER_MARK counts the bits of word after its last mark: 64 if it has none.
#define AFTER_MARK(word, reg) \
	VPCMPEQB POINTS, word, K7; \
	VPMOVM2B K7, reg;          \
	VPLZCNTQ reg, reg

// func numbersAVX512(job *plainJob) (empty int)
TEXT ·numbersAVX512(SB), NOSPLIT, $64-16
	MOVQ job+0(FP), R11
	BEGIN
	SPLAT($64, SIXTY_FOUR)
	SPLAT($0x2d00000000000000, MINUS)
	SPLAT($100000000, E8)
	SPLAT(plainForm_whole(R11), WHOLE)
	VPBROADCASTB plainForm_point(R11), POINTS
	VPXORQ       ZEROS, POINTS, POINTS

step:
	TAKE
	VPSUBQ   ONE, LENGTH, Z5
	VPCMPUQ  BELOW, SIXTEEN, Z5, GOOD, GOOD
	KORTESTB GOOD, GOOD
	JZ       store
	LOAD_PAIRS(LAST_BYTES, HEAD, TAIL)

	// Look at the first character.
	VPSLLQ    $3, LENGTH, Z7
	VPCMPUQ   ABOVE, SIXTY_FOUR, Z7, K5
	VPBLENDMQ HEAD, TAIL, K5, Z5
	VPROLVQ   Z7, Z5, Z5
	VPSLLQ    $56, Z5, Z5
	VPCMPEQQ  MINUS, Z5, NEGATIVE
	VPSUBQ    ONE, LENGTH, NEGATIVE, LENGTH

	// Turn digits into their values, and all that precedes them into zeros.
	VPSLLQ  $3, LENGTH, Z7
	VPXORQ  ZEROS, TAIL, TAIL
	VPXORQ  ZEROS, HEAD, HEAD
	VPSRLVQ Z7, ALL, Z5
	VPANDNQ TAIL, Z5, TAIL
	VPSUBUSW SIXTY_FOUR, Z7, Z7
	VPSRLVQ Z7, ALL, Z5
	VPANDNQ HEAD, Z5, HEAD

	// Close the gap of the mark, by moving up all that precedes it.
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

	// Only digits may be left, and a mark must have one after it.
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

	// The digits must fit the form. Only a lone one before the mark may be a zero.
	VPCMPUQ  AT_MOST, FRACTION, PLACES, GOOD, GOOD
	VPSUBQ   ONE, LENGTH, Z5
	VPSUBQ   PLACES, Z5, Z6
	VPCMPUQ  BELOW, WHOLE, Z6, GOOD, GOOD
	VPTESTMQ Z6, Z6, K5
	POWER_OF_TEN(Z5)
	VPCMPUQ  BELOW, Z5, VALUE, K5, K5
	KANDNB   GOOD, K5, GOOD

	CMPB    plainForm_kind(R11), $const_plainFloat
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
	ACCOUNT
	JNZ         step

	VZEROUPPER
	MOVQ R12, empty+8(FP)
	RET
