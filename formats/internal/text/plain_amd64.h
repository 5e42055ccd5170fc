// What the parsers of plain values share. Each lane of 64 bits is one cell. In a
// word of its text, the first character is the lowest byte.

#define START  Z0
#define LENGTH Z1
#define END    Z2 // less 16
#define PLACES Z3 // the digits after the decimal mark
#define VALUE  Z4

#define ROWS   K1 // the lanes that have a row
#define FILLED K2
#define GOOD   K3 // each check narrows it

// Constants. Those from Z24 on are each parser's own.
#define SIZE_BITS   Z9  // of a cell's Size, those that count as its length
#define OFFSETS     Z10 // of eight cells in the grid
#define ONE         Z11
#define ALL         Z12
#define SIXTEEN     Z13
#define LAST_END    Z14
#define UNQUOTED    Z15
#define ZEROS       Z16
#define NINES       Z17
#define TENS        Z18
#define HUNDREDS    Z19
#define E4          Z20
#define POWERS_LOW  Z21
#define POWERS_HIGH Z22
#define FRACTION    Z23

// The predicates of VPCMPUQ X, Y, which compares Y with X.
#define BELOW   $1
#define AT_MOST $2
#define UNLIKE  $4
#define ABOVE   $6

#define SPLAT(value, reg) \
	MOVQ         value, AX; \
	VPBROADCASTQ AX, reg

// GATHER loads the word at address into the lanes of mask, and zeroes the others.
#define GATHER(address, mask, reg) \
	KMOVB      mask, K7;      \
	VPXORQ     reg, reg, reg; \
	VPGATHERQQ address, K7, reg

// LOAD_PAIRS loads 16 bytes of each cell, its FIRST_BYTES or LAST_BYTES, as two words.
// It finds them in the grid again: a load that waits for a vector register keeps
// one step from overlapping the next, and a gather is slower still.
#define LOAD_PAIRS(which, first, second) \
	MOVQ        BX, R13;       \
	VPXORQ      Z5, Z5, Z5;    \
	VPXORQ      Z6, Z6, Z6;    \
	LOAD_ONE(which, $0, Z5);   \
	LOAD_ONE(which, $0, Z6);   \
	LOAD_ONE(which, $1, Z5);   \
	LOAD_ONE(which, $1, Z6);   \
	LOAD_ONE(which, $2, Z5);   \
	LOAD_ONE(which, $2, Z6);   \
	LOAD_ONE(which, $3, Z5);   \
	LOAD_ONE(which, $3, Z6);   \
	VPUNPCKLQDQ Z6, Z5, first; \
	VPUNPCKHQDQ Z6, Z5, second

#define FIRST_BYTES MOVL Cell_Start(R13), AX
#define LAST_BYTES \
	MOVL Cell_Size(R13), AX;     \
	ANDL $(const_Escaped-1), AX; \
	ADDL Cell_Start(R13), AX;    \
	SUBL $16, AX

// LOAD_ONE never leaves the text: it loads the last 16 bytes in place of any that would.
#define LOAD_ONE(which, quarter, reg) \
	which;                                      \
	CMPL         AX, R14;                       \
	CMOVLHI      R14, AX;                       \
	VINSERTI32X4 quarter, (SI)(AX*1), reg, reg; \
	ADDQ         R10, R13

// EACH_AT_MOST keeps the lanes in which no byte of word is above that of limits.
#define EACH_AT_MOST(limits, word) \
	VPSUBUSB  limits, word, Z5; \
	VPTESTNMQ Z5, Z5, GOOD, GOOD

// FOLD turns eight digit values into their number, by pairs, then fours.
#define FOLD(word) \
	VPMADDUBSW TENS, word, word;     \
	VPMADDWD   HUNDREDS, word, word; \
	VPSRLQ     $32, word, Z5;        \
	VPMULUDQ   E4, word, word;       \
	VPADDQ     Z5, word, word

#define POWER_OF_TEN(reg) VPERMI2Q POWERS_HIGH, POWERS_LOW, reg

// BEGIN takes a plainJob in R11. It points SI at the text and DI at the values.
#define BEGIN \
	MOVQ plainJob_values(R11), DI;                     \
	MOVQ plainJob_rows(R11), CX;                       \
	MOVQ plainJob_filled(R11), R8;                     \
	MOVQ plainJob_missed(R11), R9;                     \
	MOVQ plainJob_grid(R11), BX;                       \
	MOVQ plainJob_stride(R11), R10;                    \
	MOVQ plainJob_text(R11), SI;                       \
	MOVQ CX, R12;                                      \
	SPLAT($1, ONE);                                    \
	SPLAT($-1, ALL);                                   \
	SPLAT($16, SIXTEEN);                               \
	SPLAT($(const_Quoted-1), UNQUOTED);                \
	MOVBQZX plainForm_bare(R11), DX;                   \
	SHLQ    $31, DX;                                   \
	ORQ     $(const_Quoted-1), DX;                     \
	SPLAT(DX, SIZE_BITS);                              \
	SPLAT($0x3030303030303030, ZEROS);                 \
	SPLAT($0x0909090909090909, NINES);                 \
	SPLAT($0x010a010a010a010a, TENS);                  \
	SPLAT($0x0001006400010064, HUNDREDS);              \
	SPLAT($10000, E4);                                 \
	SPLAT(plainForm_fraction(R11), FRACTION);          \
	MOVQ      (plainJob_text+8)(R11), R14;             \
	SUBQ      $16, R14;                                \
	SPLAT(R14, LAST_END);                              \
	VMOVDQU64 ·powersOfTen(SB), POWERS_LOW;            \
	VMOVDQU64 ·powersOfTen+64(SB), POWERS_HIGH;        \
	MOVQ      $0x0706050403020100, AX;                 \
	VMOVQ     AX, X5;                                  \
	VPMOVZXBQ X5, Z5;                                  \
	SPLAT(R10, OFFSETS);                               \
	VPMULLQ   Z5, OFFSETS, OFFSETS;                    \
	IMULQ     $Cell__size, R10

#define TWO_CELLS(reg) \
	VMOVQ   (R13), reg;                 \
	VPINSRQ $1, (R13)(R10*1), reg, reg; \
	LEAQ    (R13)(R10*2), R13

// TAKE loads the next cells. The 16 bytes before the end of a good one are in the text.
// The last few are made up to eight in the frame.
#define TAKE \
	MOVL         $8, DX;                  \
	CMPQ         CX, DX;                  \
	CMOVQLT      CX, DX;                  \
	MOVL         $0xff, AX;               \
	BZHIL        DX, AX, AX;              \
	KMOVB        AX, ROWS;                \
	CMPQ         CX, $8;                  \
	JGE          eight;                   \
	GATHER((BX)(OFFSETS*8), ROWS, START); \
	VMOVDQU64    START, (SP);             \
	MOVQ         SP, BX;                  \
	MOVQ         $Cell__size, R10;        \
eight:                                    \
	MOVQ         BX, R13;                 \
	TWO_CELLS(X5);                        \
	TWO_CELLS(X6);                        \
	TWO_CELLS(X7);                        \
	TWO_CELLS(X8);                        \
	VINSERTI128  $1, X6, Y5, Y5;          \
	VINSERTI128  $1, X8, Y7, Y7;          \
	VINSERTI64X4 $1, Y7, Z5, START;       \
	VPSRLQ   $32, START, LENGTH;         \
	VPTESTMQ LENGTH, LENGTH, FILLED;     \
	VPANDQ   SIZE_BITS, LENGTH, LENGTH;  \
	VPANDQ   UNQUOTED, START, START;     \
	VPADDQ   LENGTH, START, END;         \
	VPSUBQ   SIXTEEN, END, END;          \
	VPCMPUQ  AT_MOST, LAST_END, END, FILLED, GOOD

// ACCOUNT notes what became of the cells, and sets the zero flag if they were the
// last. R12 counts down to the number of empty ones.
#define ACCOUNT \
	KMOVB   FILLED, (R8);     \
	KANDNB  FILLED, GOOD, K5; \
	KMOVB   K5, (R9);         \
	KMOVB   FILLED, AX;       \
	POPCNTL AX, AX;           \
	SUBQ    AX, R12;          \
	LEAQ    (BX)(R10*8), BX;  \
	INCQ    R8;               \
	INCQ    R9;               \
	SUBQ    DX, CX
