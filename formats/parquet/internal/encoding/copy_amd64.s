//go:build !purego

#include "textflag.h"

#define SLACK 64

// MOVE copies BX bytes from AX to the place DX of DI, and up to SLACK more. Below
// that length it has no branch to predict.
#define MOVE(again) \
	XORL    R12, R12           \
	LEAQ    (DI)(DX*1), R13    \
again:                         \
	VMOVDQU (AX)(R12*1), Y0    \
	VMOVDQU 32(AX)(R12*1), Y1  \
	VMOVDQU Y0, (R13)(R12*1)   \
	VMOVDQU Y1, 32(R13)(R12*1) \
	ADDQ    $SLACK, R12        \
	CMPQ    R12, BX            \
	JLT     again

// func copyPlainAVX2(out []byte, offsets []int32, data []byte) (copied, size int)
//
//	DI, DX, R8: out, the place in it, and its length, which leaves out the slack
//	SI, R9: the place in data, and the last from which a value can be loaded
//	R10, CX, R11: offsets, how many are filled, and how many there are
TEXT ·copyPlainAVX2(SB), NOSPLIT, $0-88
	MOVQ    out_base+0(FP), DI
	MOVQ    out_len+8(FP), R8
	MOVQ    offsets_base+24(FP), R10
	MOVQ    offsets_len+32(FP), R11
	MOVQ    data_base+48(FP), SI
	MOVQ    data_len+56(FP), R9
	MOVLQZX (R10), DX
	MOVL    $1, CX
	SUBQ    $(4+SLACK), R9
	JLT     done
	ADDQ    SI, R9

loop:
	CMPQ CX, R11
	JGE  done
	MOVL (SI), BX
	LEAQ 4(SI), AX
	LEAQ (SI)(BX*1), R12
	CMPQ R12, R9
	JHI  done
	LEAQ (DX)(BX*1), R14
	CMPQ R14, R8
	JGT  done
	MOVE(again)
	LEAQ (AX)(BX*1), SI
	MOVQ R14, DX
	MOVL DX, (R10)(CX*4)
	INCQ CX
	JMP  loop

done:
	DECQ CX
	MOVQ CX, copied+72(FP)
	SUBQ data_base+48(FP), SI
	MOVQ SI, size+80(FP)
	VZEROUPPER
	RET

// func copyIndexedAVX2(out []byte, offsets []int32, data []byte, starts []int32, indexes []uint32) (copied int)
//
//	DI, DX, R8, R10: as above
//	SI, R9: starts, and how many values they have
//	R11, CX: indexes, and how many are done
//	R15: the last place in data at which a value may end
TEXT ·copyIndexedAVX2(SB), NOSPLIT, $0-128
	MOVQ    out_base+0(FP), DI
	MOVQ    out_len+8(FP), R8
	MOVQ    offsets_base+24(FP), R10
	MOVQ    data_len+56(FP), R15
	SUBQ    $SLACK, R15
	MOVQ    starts_base+72(FP), SI
	MOVQ    starts_len+80(FP), R9
	DECQ    R9
	MOVQ    indexes_base+96(FP), R11
	MOVLQZX (R10), DX
	XORL    CX, CX

loop:
	CMPQ CX, indexes_len+104(FP)
	JGE  done
	MOVL (R11)(CX*4), R12
	CMPQ R12, R9
	JGE  done
	MOVL (SI)(R12*4), AX
	MOVL 4(SI)(R12*4), BX
	CMPQ BX, R15
	JGT  done
	SUBQ AX, BX
	JLT  done
	LEAQ (DX)(BX*1), R14
	CMPQ R14, R8
	JGT  done
	ADDQ data_base+48(FP), AX
	MOVE(again)
	MOVQ R14, DX
	MOVL DX, 4(R10)(CX*4)
	INCQ CX
	JMP  loop

done:
	MOVQ CX, copied+120(FP)
	VZEROUPPER
	RET
