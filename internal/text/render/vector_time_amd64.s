//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vector_amd64.h"

// PUT_PAIR adds a number below 100 to x, as its nth for UNFOLD_PAIRS.
#define PUT_PAIR(pair, n, x) \
	VPSLLQ $(16*n), pair, pair; \
	VPORQ  pair, x, x

// CIVIL turns the days since 1970 in Z0 into 2006-01- there, and 02 in Z1, from March
// of the year 0 to the end of 9999. It counts as scalar.AppendDate does, and
// finds the month on a straight line through the days of a year from March.
#define CIVIL \
	WITH(VPADDQ, $719468, Z0, Z1);            \
	BELOW($3652365, Z1);                      \
	VPSLLQ $2, Z1, Z1;                        \
	WITH(VPORQ, $3, Z1, Z1);                  \
	DIVIDE(Z1, $146097, $963315389, $47, Z0); \
	WITH(VPORQ, $3, Z1, Z1);                  \
	DIVIDE(Z1, $1461, $2939745, $32, Z2);     \
	WITH(VPMULUDQ, $100, Z0, Z0);             \
	VPADDQ Z0, Z2, Z2;                        \
	VPSRLQ $2, Z1, Z1;                        \
	WITH(VPMULUDQ, $2141, Z1, Z1);            \
	WITH(VPADDQ, $(197913-65536), Z1, Z1);    \
	VPSRLQ $16, Z1, Z3;                       \
	WITH(VPANDQ, $0xffff, Z1, Z1);            \
	WITH(VPMULUDQ, $31345, Z1, Z1);           \
	VPSRLQ $26, Z1, Z1;                       \
	DIVIDE(Z3, $12, $22, $8, Z0);             \
	VPADDQ Z0, Z2, Z2;                        \
	DIVIDE(Z2, $100, $5243, $19, Z0);         \
	PUT_PAIR(Z2, 1, Z0);                      \
	PUT_PAIR(Z3, 2, Z0);                      \
	PUT_PAIR(Z1, 3, Z0);                      \
	WITH(VPADDQ, $(1<<32|1<<48), Z0, Z0);     \
	UNFOLD_PAIRS(Z0);                         \
	VPSRLQ $48, Z0, Z1;                       \
	WITH(VPORQ, $0x3030, Z1, Z1);             \
	WITH(VPANDQ, $0xffff00000000, Z0, Z2);    \
	VPSLLQ $8, Z2, Z2;                        \
	WITH(VPANDQ, $0xffffffff, Z0, Z0);        \
	VPORQ  Z2, Z0, Z0;                        \
	WITH(VPORQ, $0x2d30302d30303030, Z0, Z0)

// func formatDates(s *vectorArgs)
TEXT ·formatDates(SB), NOSPLIT, $0-8
	MOVQ s+0(FP), R8
	BEGIN(4)
	VPMOVSXDQ (SI), Z0
	CIVIL
	STORE(Z0, Z1, DI)
	VPXORQ    Z0, Z0, Z0
	SPLAT($10, Z1)
	END(Z0, Z1)

#define SECONDS  Z4
#define CLOCK    Z5
#define FRACTION Z6
#define LENGTH   Z7 // of the fraction

// func formatTimestamps(s *vectorArgs)
//
// It takes whole microseconds since 1970. The words of a slot are five spare bytes and
// 200, then 6-01-02T, then 15:04:05, and then the fraction and the zone.
TEXT ·formatTimestamps(SB), NOSPLIT, $0-8
	MOVQ s+0(FP), R8
	BEGIN(5)

	// The quotient of large ticks may be one off, which their remainder shows.
	VMOVDQU64 (SI), FRACTION
	BELOW($0x7000000000000000, FRACTION)
	DIVIDE_WIDE(FRACTION, vectorArgs_unit(R8), SECONDS)
	BELOW(vectorArgs_unit(R8), FRACTION)
	BELOW($1000000000000, SECONDS)
	DIVIDE_WIDE(SECONDS, $86400, Z0)
	CIVIL
	WITH(VPORQ, $(0x54<<16), Z1, Z1)
	VPSLLQ    $40, Z1, Z1
	VPSRLQ    $24, Z0, Z2
	VPORQ     Z2, Z1, Z1
	VPSLLQ    $40, Z0, Z0

	DIVIDE(SECONDS, $3600, $1193047, $32, CLOCK)
	DIVIDE(SECONDS, $60, $71582789, $32, Z2)
	PUT_PAIR(SECONDS, 3, CLOCK)
	PUT_PAIR(Z2, 1, CLOCK)
	UNFOLD_PAIRS(CLOCK)
	WITH(VPANDQ, $0xffff0000, CLOCK, Z2)
	VPXORQ Z2, CLOCK, CLOCK
	VPSLLQ $8, Z2, Z2
	VPORQ  Z2, CLOCK, CLOCK
	WITH(VPORQ, $0x30303a30303a3030, CLOCK, CLOCK)

	// A fraction has no digits, three or six.
	WITH(VPMULUDQ, vectorArgs_nanos(R8), FRACTION, Z2)
	DIVIDE(Z2, $1000, $0x10624dd3, $38, FRACTION)
	VPTESTNMQ      Z2, Z2, GOOD, GOOD
	UNFOLD(FRACTION)
	VPTESTMQ       FRACTION, FRACTION, K2
	MOVL           $4, AX
	VPBROADCASTQ.Z AX, K2, LENGTH
	VPSRLQ         $40, FRACTION, Z2
	VPTESTMQ       Z2, Z2, K2
	MOVL           $7, AX
	VPBROADCASTQ   AX, K2, LENGTH
	VPSRLQ         $8, FRACTION, FRACTION
	WITH(VPXORQ, $0x303030303030302e, FRACTION, FRACTION)

	// A Z takes the place of the byte after it, and counts if there is a zone.
	VPSLLQ  $3, LENGTH, Z2
	SPLAT($0xff, Z3)
	VPSLLVQ Z2, Z3, Z3
	SPLAT($0x5a5a5a5a5a5a5a5a, Z2)
	VPTERNLOGQ $0xb8, Z2, Z3, FRACTION

	ZIP(Z0, CLOCK)
	ZIP(Z1, FRACTION)
	STORE(Z0, Z1, DI)
	STORE(CLOCK, FRACTION, DI)
	SPLAT($5, Z0)
	WITH(VPADDQ, $19, LENGTH, LENGTH)
	WITH(VPADDQ, vectorArgs_zoned(R8), LENGTH, LENGTH)
	END(Z0, LENGTH)
