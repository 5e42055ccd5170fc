//go:build !purego

#include "textflag.h"

// MATCH sets a bit of reg for each of the 32 bytes at offset(SI) that is a mark.
#define MATCH(offset, reg) \
	VMOVDQU   offset(SI), Y4; \
	VPCMPEQB  Y0, Y4, Y5;     \
	VPCMPEQB  Y1, Y4, Y6;     \
	VPMINUB   Y2, Y4, Y7;     \
	VPCMPEQB  Y7, Y4, Y4;     \
	VPOR      Y5, Y6, Y5;     \
	VPOR      Y5, Y4, Y4;     \
	VPMOVMSKB Y4, reg

// EMIT stores the position of the lowest bit of AX, and clears that bit.
#define EMIT(offset) \
	TZCNTQ AX, BX; \
	BLSRQ  AX, AX; \
	ADDL   DX, BX; \
	MOVL   BX, offset(R9)

#define EMIT7 \
	EMIT(0); EMIT(4); EMIT(8); EMIT(12); EMIT(16); EMIT(20); EMIT(24); \
	ADDQ $28, R9

// func findAVX2(dst *uint32, text *byte, length int, base uint32, a, b, atMost byte, dense bool) int
//
// Positions are stored seven or fourteen at a time, whether or not there are so
// many, which spares a branch for each.
// The next step overwrites the surplus.
TEXT ·findAVX2(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ length+16(FP), CX
	MOVL base+24(FP), DX
	MOVB dense+31(FP), R10
	LEAQ a+28(FP), AX

	VPBROADCASTB 0(AX), Y0
	VPBROADCASTB 1(AX), Y1
	VPBROADCASTB 2(AX), Y2

step:
	MATCH(0, AX)
	MATCH(32, BX)
	SHLQ    $32, BX
	ORQ     BX, AX
	POPCNTQ AX, R8
	MOVQ    DI, R9
	LEAQ    (DI)(R8*4), DI
	TESTB   R10, R10
	JZ      more
	EMIT7

more:
	EMIT7
	TESTQ AX, AX
	JNZ   more

	ADDQ $64, SI
	ADDL $64, DX
	SUBQ $64, CX
	JNZ  step

	VZEROUPPER
	SUBQ dst+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+32(FP)
	RET
