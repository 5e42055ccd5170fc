//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func resolveAVX512(dst, text *byte, length int, e *Escapes) (n, done int)
//
// Each step finds the leads among 64 bytes, translates the bytes that follow
// them, and squeezes the leads out. It touches no byte past either text's end.
TEXT ·resolveAVX512(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ length+16(FP), CX
	MOVQ e+24(FP), AX

	VPBROADCASTB Escapes_Lead(AX), Z0
	VMOVDQU8     Escapes_Means(AX), Z1
	VMOVDQU8     (Escapes_Means+64)(AX), Z2
	MOVQ         $0xaaaaaaaaaaaaaaaa, R10
	MOVQ         $-1, R11
	XORL         R9, R9                     // 1 if the last step ended with a lead

step:
	MOVL       $64, DX
	CMPQ       CX, DX
	CMOVQLT    CX, DX
	BZHIQ      DX, R11, R8
	KMOVQ      R8, K1
	VMOVDQU8.Z (SI), K1, Z3
	VPCMPEQB   Z0, Z3, K1, K2
	KMOVQ      K2, AX
	ANDNQ      AX, R9, AX

	// In a run of such bytes every other is a lead. The borrow of a subtraction
	// from alternating bits tells whether those are the odd or the even ones.
	LEAQ (AX)(AX*1), BX
	ORQ  R10, BX
	SUBQ AX, BX
	XORQ R10, BX
	ANDQ BX, AX

	LEAQ      (R9)(AX*2), BX
	KMOVQ     BX, K2
	VPMOVB2M  Z3, K3
	VPERMI2B  Z2, Z1, K2, Z3
	VPTESTNMB Z3, Z3, K4
	KORQ      K3, K4, K3
	KTESTQ    K2, K3
	JNZ       end            // A second byte is not ASCII, or means nothing.

	ANDNQ         R8, AX, R8
	KMOVQ         R8, K1
	VPCOMPRESSB.Z Z3, K1, Z3
	POPCNTQ       R8, R8
	BZHIQ         R8, R11, BX
	KMOVQ         BX, K1
	VMOVDQU8      Z3, K1, (DI)

	SHRQ $63, AX
	MOVQ AX, R9
	ADDQ R8, DI
	ADDQ DX, SI
	SUBQ DX, CX
	JNZ  step

end:
	VZEROUPPER
	SUBQ dst+0(FP), DI
	SUBQ text+8(FP), SI
	SUBQ R9, SI
	MOVQ DI, n+32(FP)
	MOVQ SI, done+40(FP)
	RET
