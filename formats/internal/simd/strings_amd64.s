//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func CopyStrings(job *CopyJob, row, size int) (nextRow, newSize int)
//
// Each string is copied 64 bytes at a time, and its last part with a masked move. That move
// needs no branch on the length, and touches no byte past the end of the source or the destination.
TEXT ·CopyStrings(SB), NOSPLIT, $0-40
	MOVQ  job+0(FP), R11
	MOVQ  row+8(FP), CX
	MOVQ  size+16(FP), DX
	MOVQ  CopyJob_Text(R11), SI
	MOVQ  CopyJob_Data(R11), DI
	MOVQ  CopyJob_Ends(R11), R8
	MOVQ  CopyJob_Stride(R11), R10
	IMULQ $rawCell__size, R10
	MOVQ  CX, BX
	IMULQ R10, BX
	ADDQ  CopyJob_Cells(R11), BX
	MOVQ  $-1, R12

cell:
	MOVL    rawCell_Size(BX), R9
	MOVL    R9, AX
	XORL    CopyJob_WantFlags(R11), AX
	TESTL   R9, R9
	CMOVLEQ R9, AX
	TESTL   CopyJob_FlagMask(R11), AX
	JNZ     end
	ANDL    $(const_escaped-1), R9
	MOVL    rawCell_Start(BX), R13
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
	CMPQ       CX, (CopyJob_Ends+8)(R11)
	JLT        cell

end:
	VZEROUPPER
	MOVQ CX, nextRow+24(FP)
	MOVQ DX, newSize+32(FP)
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
