//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func copyAVX512(job *copyJob, row, size int) (next, grown int)
//
// A masked move has no branch on the length, and touches nothing past either end.
TEXT ·copyAVX512(SB), NOSPLIT, $0-40
	MOVQ  job+0(FP), R11
	MOVQ  row+8(FP), CX
	MOVQ  size+16(FP), DX
	MOVQ  copyJob_text(R11), SI
	MOVQ  copyJob_data(R11), DI
	MOVQ  copyJob_ends(R11), R8
	MOVQ  copyJob_stride(R11), R10
	IMULQ $Cell__size, R10
	MOVQ  CX, BX
	IMULQ R10, BX
	ADDQ  copyJob_grid(R11), BX
	MOVQ  $-1, R12

cell:
	MOVL    Cell_Size(BX), R9
	MOVL    R9, AX
	XORL    copyJob_quotes(R11), AX
	TESTL   R9, R9
	CMOVLEQ R9, AX
	TESTL   copyJob_flags(R11), AX
	JNZ     end
	ANDL    $(const_Escaped-1), R9
	MOVL    Cell_Start(BX), R13
	CMPL    R9, $64
	JHI     long

last:
	BZHIQ      R9, R12, AX
	KMOVQ      AX, K1
	VMOVDQU8.Z (SI)(R13*1), K1, Z0
	VMOVDQU8   Z0, K1, (DI)(DX*1)
	ADDQ       R9, DX
	MOVL       DX, (R8)(CX*4)
	ADDQ       R10, BX
	INCQ       CX
	CMPQ       CX, (copyJob_ends+8)(R11)
	JLT        cell

end:
	VZEROUPPER
	MOVQ CX, next+24(FP)
	MOVQ DX, grown+32(FP)
	RET

long:
	VMOVDQU8 (SI)(R13*1), Z0
	VMOVDQU8 Z0, (DI)(DX*1)
	ADDQ     $64, R13
	ADDQ     $64, DX
	SUBL     $64, R9
	CMPL     R9, $64
	JHI      long
	JMP      last
