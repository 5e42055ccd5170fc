//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func skipAVX512(text *byte, length int, e *Escapes, other byte, strict bool) (marks int, paired bool)
//
// Each step tells leads from second bytes as resolveAVX512 does, and counts marks.
TEXT ·skipAVX512(SB), NOSPLIT, $0-41
	MOVQ    text+0(FP), SI
	MOVQ    length+8(FP), CX
	MOVQ    e+16(FP), AX
	MOVBQZX strict+25(FP), R11
	NEGQ    R11
	ADDQ    SI, CX

	VPBROADCASTB Escapes_Lead(AX), Z0
	VMOVDQU8     Escapes_Means(AX), Z1
	VMOVDQU8     (Escapes_Means+64)(AX), Z2
	MOVB         other+24(FP), AX
	VPBROADCASTB AX, Z4
	MOVL         $0x20, AX
	VPBROADCASTB AX, Z5
	MOVQ         $0xaaaaaaaaaaaaaaaa, R10
	XORL         R9, R9                     // 1 if the last step ended with a lead
	XORL         DI, DI                     // the marks so far
	XORL         R12, R12                   // not zero after a pair

step:
	VMOVDQU8 (SI), Z3
	VPCMPEQB Z0, Z3, K1
	VPCMPUB  $4, Z4, Z3, K2     // unlike the other,
	VPCMPUB  $5, Z5, Z3, K2, K2 // and at least a space
	KMOVQ    K1, AX
	KMOVQ    K2, R8
	NOTQ     R8
	ORQ      AX, R8             // the marks

	ANDNQ AX, R9, AX
	LEAQ  (AX)(AX*1), BX
	ORQ   R10, BX
	SUBQ  AX, BX
	XORQ  R10, BX
	ANDQ  BX, AX         // the leads
	LEAQ  (R9)(AX*2), BX // the second bytes

	VPMOVB2M  Z3, K3
	VPERMI2B  Z2, Z1, Z3
	VPTESTNMB Z3, Z3, K4
	KORQ      K3, K4, K3
	KMOVQ     K3, DX
	ANDQ      BX, DX        // those that mean nothing
	MOVQ      AX, R13
	ORQ       BX, R13
	ANDNQ     R8, R13, R13
	ANDQ      R11, R13      // the marks outside pairs, if they count
	ORQ       DX, R13
	JNZ       stop

	POPCNTQ R8, R8
	ADDQ    R8, DI
	ORQ     BX, R12
	SHRQ    $63, AX
	MOVQ    AX, R9
	ADDQ    $64, SI
	CMPQ    SI, CX
	JNE     step
	JMP     end

stop:
	TZCNTQ  R13, R13
	BZHIQ   R13, R8, R8
	BZHIQ   R13, BX, BX
	POPCNTQ R8, R8
	ADDQ    R8, DI
	ORQ     BX, R12
	SHRXQ   R13, DX, R9
	ANDL    $1, R9

end:
	VZEROUPPER
	SUBQ  R9, DI             // That lead starts no known pair.
	MOVQ  DI, marks+32(FP)
	TESTQ R12, R12
	SETNE paired+40(FP)
	RET
