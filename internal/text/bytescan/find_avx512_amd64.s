//go:build !purego

#include "textflag.h"

DATA lanes<>+0(SB)/8, $0x0706050403020100
DATA lanes<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA lanes<>+16(SB)/8, $0x1716151413121110
DATA lanes<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA lanes<>+32(SB)/8, $0x2726252423222120
DATA lanes<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA lanes<>+48(SB)/8, $0x3736353433323130
DATA lanes<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL lanes<>(SB), RODATA|NOPTR, $64

// EMIT16 stores the positions of the sixteen lanes in X7.
#define EMIT16(offset) \
	VPMOVZXBD X7, Z8;     \
	VPADDD    Z4, Z8, Z8; \
	VMOVDQU32 Z8, offset(DI)

// func findAVX512(dst *uint32, text *byte, length int, base uint32, a, b byte) int
//
// Each step squeezes the numbers of the marks' lanes together, and stores
// sixteen positions or all 64. The next step overwrites the surplus.
TEXT ·findAVX512(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ length+16(FP), CX
	ADDQ SI, CX

	MOVB         a+28(FP), AX
	VPBROADCASTB AX, Z0
	MOVB         b+29(FP), AX
	VPBROADCASTB AX, Z1
	MOVL         $0x20, AX
	VPBROADCASTB AX, Z2
	VMOVDQU8     lanes<>(SB), Z3
	MOVL         base+24(FP), AX
	VPBROADCASTD AX, Z4
	MOVL         $64, AX
	VPBROADCASTD AX, Z5

step:
	VMOVDQU8      (SI), Z6
	VPCMPUB       $4, Z0, Z6, K1     // unlike a,
	VPCMPUB       $4, Z1, Z6, K1, K1 // unlike b,
	VPCMPUB       $5, Z2, Z6, K1, K1 // and at least a space
	KNOTQ         K1, K1
	VPCOMPRESSB.Z Z3, K1, Z7
	KMOVQ         K1, AX
	POPCNTQ       AX, AX
	EMIT16(0)
	CMPQ          AX, $16
	JBE           next
	VALIGND       $4, Z7, Z7, Z7
	EMIT16(64)
	VALIGND       $4, Z7, Z7, Z7
	EMIT16(128)
	VALIGND       $4, Z7, Z7, Z7
	EMIT16(192)

next:
	LEAQ   (DI)(AX*4), DI
	VPADDD Z5, Z4, Z4
	ADDQ   $64, SI
	CMPQ   SI, CX
	JNE    step

	VZEROUPPER
	SUBQ dst+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+32(FP)
	RET
