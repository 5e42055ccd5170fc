// What the formatters share. Each lane of 64 bits is one value. In a word of its
// text, the first character is the lowest byte. Z0 to Z7 are each formatter's own.

#define T0       Z8
#define T1       Z9
#define CONSTANT Z10
#define SLOT     Z11 // where each lane's slot starts in the text
#define WRAP     Z12
#define LOWER    Z13 // the indexes that interleave the first halves of two registers
#define UPPER    Z14

#define GOOD K1 // each check narrows it

#define ZEROS $0x3030303030303030

#define SPLAT(value, reg) \
	MOVQ         value, AX; \
	VPBROADCASTQ AX, reg

// WITH does an operation of which the first operand is the same in every lane.
#define WITH(operation, value, from, to) \
	SPLAT(value, CONSTANT); \
	operation CONSTANT, from, to

// BELOW keeps the lanes in which reg, without a sign, is below limit.
#define BELOW(limit, reg) \
	SPLAT(limit, CONSTANT); \
	VPCMPUQ $1, CONSTANT, reg, GOOD, GOOD

// DIVIDE leaves in x, which has 32 bits, its remainder. Its quotient is x * magic >> shift.
#define DIVIDE(x, divisor, magic, shift, quotient) \
	WITH(VPMULUDQ, magic, x, quotient);    \
	VPSRLQ shift, quotient, quotient;      \
	WITH(VPMULUDQ, divisor, quotient, T1); \
	VPSUBQ T1, x, x

// DIVIDE_WIDE is DIVIDE by way of floats, which is exact for an x below 10^15.
#define DIVIDE_WIDE(x, divisor, quotient) \
	SPLAT(divisor, CONSTANT);          \
	VCVTQQ2PD  CONSTANT, T1;           \
	VCVTQQ2PD  x, quotient;            \
	VDIVPD     T1, quotient, quotient; \
	VCVTTPD2QQ quotient, quotient;     \
	VPMULLQ    CONSTANT, quotient, T1; \
	VPSUBQ     T1, x, x

// UNFOLD turns a number below 10^8 into eight digit values, by fours, then pairs.
#define UNFOLD(x) \
	DIVIDE(x, $10000, $0xd1b71759, $45, T0);    \
	VPSLLQ $32, x, x;                           \
	VPORQ  T0, x, x;                            \
	WITH(VPMULHUW, $(5243*0x100000001), x, T0); \
	VPSRLW $3, T0, T0;                          \
	WITH(VPMULLW, $(100*0x100000001), T0, T1);  \
	VPSUBW T1, x, x;                            \
	VPSLLD $16, x, x;                           \
	VPORQ  T0, x, x;                            \
	UNFOLD_PAIRS(x)

// UNFOLD_PAIRS turns four numbers below 100, of 16 bits each, into eight digit values.
#define UNFOLD_PAIRS(x) \
	WITH(VPMULHUW, $(6554*0x1000100010001), x, T0); \
	WITH(VPMULLW, $(10*0x1000100010001), T0, T1);   \
	VPSUBW T1, x, x;                                \
	VPSLLW $8, x, x;                                \
	VPORQ  T0, x, x

// ZIP interleaves the lanes of a and b. The first half of the result is in a.
#define ZIP(a, b) \
	VMOVDQA64 a, T0;        \
	VPERMT2Q  b, LOWER, a;  \
	VPERMT2Q  b, UPPER, T0; \
	VMOVDQA64 T0, b

#define STORE(a, b, pointer) \
	ZIP(a, b);                \
	VMOVDQU64 a, (pointer);   \
	VMOVDQU64 b, 64(pointer); \
	ADDQ      $128, pointer

// BEGIN takes a vectorArgs in R8, whose slots have 1<<shift bytes. It points SI at the values.
#define BEGIN(shift) \
	MOVQ      vectorArgs_values(R8), SI;            \
	MOVQ      vectorArgs_slots(R8), DI;             \
	MOVQ      vectorArgs_cells(R8), BX;             \
	XORL      CX, CX;                             \
	SPLAT(vectorArgs_wrap(R8), WRAP);               \
	MOVQ      $0x0b030a0209010800, AX;            \
	VMOVQ     AX, X0;                             \
	VPMOVZXBQ X0, LOWER;                          \
	WITH(VPADDQ, $4, LOWER, UPPER);               \
	MOVQ      $0x0706050403020100, AX;            \
	VMOVQ     AX, X0;                             \
	VPMOVZXBQ X0, SLOT;                           \
	VPSLLQ    $shift, SLOT, SLOT;                 \
	WITH(VPADDQ, vectorArgs_start(R8), SLOT, SLOT); \
	MOVQ      $(8<<shift), R9;                    \
group:                                            \
	KXNORB    GOOD, GOOD, GOOD

// END sets the cells, given where each text starts in its slot, and goes on to the next group.
#define END(start, length) \
	VPADDQ SLOT, start, start;            \
	VPSLLQ $2, length, length;            \
	VPADDQ WRAP, length, length;          \
	STORE(start, length, BX);             \
	WITH(VPADDQ, R9, SLOT, SLOT);         \
	KMOVB  GOOD, vectorArgs_done(R8)(CX*1); \
	MOVQ   vectorArgs_width(R8), AX;        \
	LEAQ   (SI)(AX*8), SI;                \
	INCQ   CX;                            \
	CMPQ   CX, vectorArgs_groups(R8);       \
	JB     group;                         \
	VZEROUPPER;                           \
	RET
