//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vector_amd64.h"

// A number is a head of up to eight digits, which ends where its tail starts.
#define HEAD     Z0
#define TAIL     Z1
#define LENGTH   Z2 // of the tail
#define NEGATIVE K2

// END_NUMBER formats the head. The last of its leading zeros becomes a minus, at which
// the cell of a negative number starts.
#define END_NUMBER \
	UNFOLD(HEAD);                     \
	WITH(VPORQ, $(1<<56), HEAD, Z3);  \
	WITH(VPADDQ, $-1, Z3, Z4);        \
	VPANDNQ   Z4, Z3, Z3;             \
	VPLZCNTQ  Z3, Z3;                 \
	SPLAT($64, Z4);                   \
	VPSUBQ    Z3, Z4, Z3;             \
	VPSRLQ    $3, Z3, Z3;             \
	WITH(VPADDQ, $-1, Z3, Z4);        \
	VMOVDQA64 Z4, NEGATIVE, Z3;       \
	BELOW($8, Z3);                    \
	VPSLLQ    $3, Z4, Z4;             \
	SPLAT($(0x30^0x2d), Z5);          \
	VPSLLVQ   Z4, Z5, Z5;             \
	VPXORQ    Z5, HEAD, HEAD;         \
	WITH(VPXORQ, ZEROS, HEAD, HEAD);  \
	STORE(HEAD, TAIL, DI);            \
	WITH(VPADDQ, $8, LENGTH, LENGTH); \
	VPSUBQ    Z3, LENGTH, LENGTH;     \
	END(Z3, LENGTH)

// POINTED turns a zero and seven more digit values into a point and digits.
#define POINTED(x) WITH(VPXORQ, $0x303030303030302e, x, x)

// func formatInts(s *vectorArgs)
TEXT ·formatInts(SB), NOSPLIT, $0-8
	MOVQ s+0(FP), R8
	BEGIN(4)
	CMPQ      vectorArgs_width(R8), $4
	JEQ       narrow
	VMOVDQU64 (SI), TAIL
	JMP       loaded

narrow:
	VPMOVSXDQ (SI), TAIL

loaded:
	VPMOVQ2M TAIL, NEGATIVE
	VPABSQ   TAIL, TAIL
	BELOW($1000000000000000, TAIL)
	DIVIDE_WIDE(TAIL, $100000000, Z3)

	// A number below 10^8 is all head.
	VPTESTMQ       Z3, Z3, K3
	VPBLENDMQ      Z3, TAIL, K3, HEAD
	MOVL           $8, AX
	VPBROADCASTQ.Z AX, K3, LENGTH
	UNFOLD(TAIL)
	WITH(VPORQ, ZEROS, TAIL, TAIL)
	END_NUMBER

// func formatFloats(s *vectorArgs)
//
// It takes those that are a whole number of millionths, as scalar.AppendFloat does first.
TEXT ·formatFloats(SB), NOSPLIT, $0-8
	MOVQ s+0(FP), R8
	BEGIN(4)
	VMOVDQU64   (SI), Z3
	VPMOVQ2M    Z3, NEGATIVE
	WITH(VPANDQ, $0x7fffffffffffffff, Z3, Z3)
	SPLAT($0x412e848000000000, Z4) // 1e6
	VMULPD      Z4, Z3, Z5
	VRNDSCALEPD $8, Z5, Z5
	VCVTTPD2QQ  Z5, TAIL
	VDIVPD      Z4, Z5, Z5
	VCMPPD      $0, Z5, Z3, GOOD, GOOD
	VCVTTPD2QQ  Z3, HEAD
	BELOW($100000000, HEAD)
	WITH(VPMULUDQ, $1000000, HEAD, Z3)
	VPSUBQ      Z3, TAIL, TAIL
	UNFOLD(TAIL)
	VPSRLQ      $8, TAIL, TAIL

	// The tail ends at its last digit that is not zero, but keeps the first.
	WITH(VPORQ, $0x100, TAIL, Z3)
	VPLZCNTQ Z3, Z3
	VPSRLQ   $3, Z3, Z3
	SPLAT($8, LENGTH)
	VPSUBQ   Z3, LENGTH, LENGTH
	POINTED(TAIL)
	END_NUMBER

// func formatDecimals(s *vectorArgs)
TEXT ·formatDecimals(SB), NOSPLIT, $0-8
	MOVQ s+0(FP), R8
	BEGIN(4)

	// Three interleavings of sixteen words part the low ones from the high.
	VMOVDQU64 (SI), TAIL
	VMOVDQU64 64(SI), Z3
	ZIP(TAIL, Z3)
	ZIP(TAIL, Z3)
	ZIP(TAIL, Z3)
	VPSRAQ    $63, TAIL, Z4
	VPCMPEQQ  Z3, Z4, GOOD, GOOD
	VPMOVQ2M  TAIL, NEGATIVE
	VPABSQ    TAIL, TAIL
	BELOW($1000000000000000, TAIL)
	DIVIDE_WIDE(TAIL, vectorArgs_unit(R8), HEAD)
	BELOW($100000000, HEAD)

	UNFOLD(TAIL)
	MOVQ    $7, DX
	SUBQ    vectorArgs_digits(R8), DX
	SHLQ    $3, DX
	WITH(VPSRLVQ, DX, TAIL, TAIL)
	POINTED(TAIL)
	SPLAT(vectorArgs_digits(R8), LENGTH)
	WITH(VPADDQ, $1, LENGTH, LENGTH)
	END_NUMBER
