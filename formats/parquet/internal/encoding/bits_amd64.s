//go:build !purego

#include "textflag.h"

DATA counting<>+0(SB)/8, $0x0000000100000000
DATA counting<>+8(SB)/8, $0x0000000300000002
GLOBL counting<>(SB), RODATA|NOPTR, $16

#define SPLAT(n, x, y) \
	MOVL         n, AX \
	VMOVD        AX, x \
	VPBROADCASTD x, y

// func unpackAVX2(out *uint32, data *byte, groups int, bit, width uint)
//
// Each half of a register takes the 16 bytes in which four numbers lie. A shuffle
// (Y1) gives each number its four bytes, and a shift (Y2) and a mask (Y3) its bits.
TEXT ·unpackAVX2(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), DI
	MOVQ data+8(FP), SI
	MOVQ groups+16(FP), DX
	MOVQ bit+24(FP), BX
	MOVQ width+32(FP), CX

	// The upper half starts R8 bytes and R9 bits on. Y1 gets the first bit of each number.
	LEAQ (BX)(CX*4), R8
	MOVQ R8, R9
	SHRQ $3, R8
	ANDQ $7, R9
	SPLAT(BX, X1, Y1)
	SPLAT(R9, X2, Y2)
	VINSERTI128    $1, X2, Y1, Y1
	SPLAT(CX, X2, Y2)
	VBROADCASTI128 counting<>(SB), Y0
	VPMULLD        Y0, Y2, Y2
	VPADDD         Y2, Y1, Y1

	SPLAT($7, X2, Y2)
	VPAND   Y1, Y2, Y2
	VPSRLD  $3, Y1, Y1
	SPLAT($0x01010101, X0, Y0)
	VPMULLD Y0, Y1, Y1
	SPLAT($0x03020100, X0, Y0)
	VPADDD  Y0, Y1, Y1
	MOVL    $1, BX
	SHLL    CX, BX
	DECL    BX
	SPLAT(BX, X3, Y3)

loop:
	VMOVDQU     (SI), X0
	VINSERTI128 $1, (SI)(R8*1), Y0, Y0
	VPSHUFB     Y1, Y0, Y0
	VPSRLVD     Y2, Y0, Y0
	VPAND       Y3, Y0, Y0
	VMOVDQU     Y0, (DI)
	ADDQ        CX, SI
	ADDQ        $32, DI
	DECQ        DX
	JNZ         loop
	VZEROUPPER
	RET

// func belowAVX2(levels *uint32, groups int, level uint32) int
//
// Each lane of Y2 counts down for the levels that are not below.
TEXT ·belowAVX2(SB), NOSPLIT, $0-32
	MOVQ  levels+0(FP), SI
	MOVQ  groups+8(FP), CX
	MOVL  level+16(FP), BX
	SPLAT(BX, X1, Y1)
	VPXOR Y2, Y2, Y2
	LEAQ  (CX*8), DX

loop:
	VPMINUD  (SI), Y1, Y0
	VPCMPEQD Y0, Y1, Y0
	VPADDD   Y0, Y2, Y2
	ADDQ     $32, SI
	DECQ     CX
	JNZ      loop

	VEXTRACTI128 $1, Y2, X0
	VPADDD       X0, X2, X2
	VPHADDD      X2, X2, X2
	VPHADDD      X2, X2, X2
	VMOVD        X2, AX
	ADDL         AX, DX
	MOVQ         DX, ret+24(FP)
	VZEROUPPER
	RET
