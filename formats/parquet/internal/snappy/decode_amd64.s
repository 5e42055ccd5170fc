//go:build !purego

#include "textflag.h"

// The start of each element depends on the size of the previous one, and a processor
// would spend most of its time waiting on that chain. So each stretch of the block is
// first measured as if an element started at every byte. The table SINGLES gets the size
// of that element, and PAIRS gets its size plus that of the next element. One load then
// steps over two elements.
#define STRETCH 512
#define SINGLES 0
#define PAIRS STRETCH

// MARGIN is how many bytes may be read past a stretch, or written past the output's limit.
#define MARGIN 96

DATA places<>+0(SB)/8, $0x0706050403020100
DATA places<>+8(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL places<>(SB), RODATA|NOPTR, $16

#define SPLAT(n, x, y) \
	MOVL         $n, AX \
	VMOVD        AX, x  \
	VPBROADCASTB x, y

// SIZES replaces tags by the sizes of their elements, less two.
#define SIZES(y) \
	VPAND     y, Y10, Y3  \
	VPCMPEQB  Y3, Y8, Y4  \
	VPSUBB    Y9, Y3, Y3  \
	VPSRLW    $2, y, y    \
	VPAND     y, Y11, y   \
	VPBLENDVB Y4, y, Y3, y

// SHORT decodes the element at SI, if that takes one move of 16 bytes.
#define SHORT \
	MOVBQZX (SI), AX             \
	MOVWQZX 1(SI), R12           \
	MOVBQZX (R11)(AX*8), BX      \
	ANDW    4(R11)(AX*8), R12    \
	ADDW    2(R11)(AX*8), R12    \
	MOVQ    DI, R13              \
	SUBQ    R12, R13             \
	CMPQ    R13, R10             \
	JLT     done                 \
	CMPQ    R12, BX              \
	JLT     overlap              \
	LEAQ    1(SI), R12           \
	TESTB   $3, AX               \
	CMOVQEQ R12, R13             \
	VMOVDQU (R13), X0            \
	VMOVDQU X0, (DI)             \
	CMPQ    BX, $16              \
	JGT     long                 \
	ADDQ    BX, DI

// func runAVX2(out, block []byte, to, from int, shapes *[256]tagInfo) (newTo, newFrom int)
//
//	DI, R9, R10: position, limit and start of out
//	SI, R8: position and limit of block
//	CX, R15: the end of the stretch, and what leads from it to the tables
//	AX, BX, R12: tag, length and offset of the element
//	R13: where its bytes come from
TEXT ·runAVX2(SB), 0, $1024-88
	VBROADCASTI128 places<>(SB), Y12
	VPXOR          Y8, Y8, Y8
	SPLAT(1, X9, Y9)
	SPLAT(3, X10, Y10)
	SPLAT(63, X11, Y11)
	SPLAT(2, X13, Y13)

	MOVQ out_base+0(FP), R10
	MOVQ out_len+8(FP), R9
	LEAQ -MARGIN(R10)(R9*1), R9
	MOVQ to+48(FP), DI
	ADDQ R10, DI
	MOVQ block_base+24(FP), SI
	MOVQ block_len+32(FP), R8
	LEAQ -MARGIN(SI)(R8*1), R8
	ADDQ from+56(FP), SI
	MOVQ shapes+64(FP), R11

stretch:
	CMPQ    SI, R8
	JGE     done
	LEAQ    STRETCH(SI), CX
	CMPQ    CX, R8
	CMOVQGT R8, CX
	MOVQ    SP, R15
	SUBQ    SI, R15
	MOVQ    SI, DX

	// After a short element, the next tag is among the 32 bytes from the third on.
measure:
	VMOVDQU   (DX), Y0
	SIZES(Y0)
	VPADDB    Y0, Y12, Y5
	VMOVDQU   2(DX), Y1
	VMOVDQU   18(DX), Y2
	VPSHUFB   Y5, Y1, Y1
	VPSHUFB   Y5, Y2, Y2
	VPSLLW    $3, Y5, Y5
	VPBLENDVB Y5, Y2, Y1, Y1
	SIZES(Y1)
	VPADDB    Y0, Y13, Y0
	VPADDB    Y1, Y13, Y1
	VPADDB    Y0, Y1, Y1
	VMOVDQU   Y0, SINGLES(DX)(R15*1)
	VMOVDQU   Y1, PAIRS(DX)(R15*1)
	ADDQ      $32, DX
	CMPQ      DX, CX
	JLT       measure

	PCALIGN $32
pair:
	CMPQ    DI, R9
	JGE     done
	MOVBQZX PAIRS(SI)(R15*1), DX
	MOVBQZX SINGLES(SI)(R15*1), R14
	ADDQ    SI, DX
	SHORT
	ADDQ    R14, SI
	SHORT
	MOVQ    DX, SI

next:
	CMPQ SI, CX
	JLT  pair
	JMP  stretch

long:
	VMOVDQU 16(R13), X0
	VMOVDQU 32(R13), Y1
	VMOVDQU X0, 16(DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    BX, DI
	ANDQ    $3, AX
	CMOVQEQ BX, AX
	LEAQ    1(SI)(AX*1), SI
	JMP     next

	// A copy that reads what it writes repeats a pattern. Each step doubles the
	// part that is right, and may write rubbish after it.
overlap:
	TESTQ R12, R12
	JZ    done
	ANDQ  $3, AX
	LEAQ  1(SI)(AX*1), SI
	ADDQ  DI, BX

double:
	CMPQ    R12, $16
	JGE     repeat
	VMOVDQU (R13), X0
	VMOVDQU X0, (DI)
	ADDQ    R12, DI
	ADDQ    R12, R12
	CMPQ    DI, BX
	JLT     double
	MOVQ    BX, DI
	JMP     next

repeat:
	VMOVDQU (R13), X0
	VMOVDQU X0, (DI)
	ADDQ    $16, R13
	ADDQ    $16, DI
	CMPQ    DI, BX
	JLT     repeat
	MOVQ    BX, DI
	JMP     next

done:
	VZEROUPPER
	SUBQ R10, DI
	MOVQ DI, newTo+72(FP)
	SUBQ block_base+24(FP), SI
	MOVQ SI, newFrom+80(FP)
	RET
