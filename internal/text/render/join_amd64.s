//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// PUT copies the AX bytes at offset BX of the text to DI, and moves DI past them,
// unless that is past the end. Its first step of 32 bytes is mostly its last.
#define PUT(more, done) \
	LEAQ    (DI)(AX*1), CX; \
	CMPQ    CX, R8;         \
	JA      end;            \
more:                       \
	VMOVDQU (SI)(BX*1), Y0; \
	VMOVDQU Y0, (DI);       \
	CMPQ    AX, $32;        \
	JBE     done;           \
	ADDQ    $32, BX;        \
	ADDQ    $32, DI;        \
	SUBQ    $32, AX;        \
	JMP     more;           \
done:                       \
	MOVQ    CX, DI

// func joinAVX2(dst []byte, t *tile, row int) (n, next int)
//
// It counts only whole records, and writes up to 33 bytes past the end of dst.
TEXT ·joinAVX2(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	ADDQ DI, R8             // the end of dst
	MOVQ t+24(FP), R9
	MOVQ tile_text(R9), SI
	MOVQ row+32(FP), AX
	MOVQ AX, next+48(FP)

record:
	MOVQ DI, AX
	SUBQ dst_base+0(FP), AX
	MOVQ AX, n+40(FP)
	MOVQ next+48(FP), R10
	CMPQ R10, tile_rows(R9)
	JEQ  end
	SHLQ $4, R10
	ADDQ tile_cells(R9), R10 // the row's cell in the first column
	XORL R11, R11            // how much of the blank form is done
	XORL R12, R12            // the first column of a word

word:
	MOVQ  next+48(FP), AX
	IMULQ tile_words(R9), AX
	MOVQ  R12, BX
	SHRQ  $6, BX
	ADDQ  BX, AX
	MOVQ  tile_present(R9), BX
	MOVQ  (BX)(AX*8), R13
	TESTQ R13, R13
	JZ    nextWord

cell:
	TZCNTQ R13, DX
	ADDQ   R12, DX
	MOVQ   (tile_RecordTemplate+RecordTemplate_holes)(R9), AX
	MOVQ   (AX)(DX*8), AX
	MOVQ   R11, BX
	MOVQ   (tile_RecordTemplate+RecordTemplate_null)(R9), R11
	ADDQ   AX, R11
	SUBQ   BX, AX
	PUT(moreGap, gapDone)

	IMULQ tile_rows(R9), DX
	ADDQ  DX, DX
	MOVQ  span_start(R10)(DX*8), BX
	MOVQ  span_size(R10)(DX*8), AX
	MOVL  AX, DX
	SHRQ  $2, AX
	ANDL  $3, DX
	JNZ   wrapped
	PUT(moreCell, cellDone)
	BLSRQ R13, R13
	JNZ   cell
	JMP   nextWord

wrapped:
	LEAQ    ·wraps(SB), CX
	MOVWLZX (CX)(DX*2), DX
	MOVB    DL, (DI)
	INCQ    DI
	PUT(moreWrapped, wrappedDone)
	SHRL    $8, DX
	MOVB    DL, (DI)
	INCQ    DI
	BLSRQ R13, R13
	JNZ   cell

nextWord:
	ADDQ $64, R12
	CMPQ R12, (tile_RecordTemplate+RecordTemplate_holes+8)(R9)
	JB   word

	MOVQ R11, BX
	MOVQ (tile_RecordTemplate+RecordTemplate_blank+8)(R9), AX
	SUBQ BX, AX
	PUT(moreEnd, endDone)
	INCQ next+48(FP)
	JMP  record

end:
	VZEROUPPER
	RET
