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

// LOAD_PAIRS loads the 16 bytes at each offset in the text, as two words. A lane that
// is not good gets the text's first. Loading one by one is faster than gathering.
#define LOAD_PAIRS(offsets, first, second) \
	VMOVDQA64.Z offsets, GOOD, Z5; \
	VMOVDQU64   Z5, (SP);          \
	LOAD_FOUR(0, X5, Z5);          \
	LOAD_FOUR(8, X6, Z6);          \
	VPUNPCKLQDQ Z6, Z5, first;     \
	VPUNPCKHQDQ Z6, Z5, second

#define LOAD_FOUR(at, low, reg) \
	MOVL         at(SP), AX;               \
	VMOVDQU      (SI)(AX*1), low;          \
	MOVL         (at+16)(SP), AX;          \
	VINSERTI32X4 $1, (SI)(AX*1), reg, reg; \
	MOVL         (at+32)(SP), AX;          \
	VINSERTI32X4 $2, (SI)(AX*1), reg, reg; \
	MOVL         (at+48)(SP), AX;          \
	VINSERTI32X4 $3, (SI)(AX*1), reg, reg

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
	SPLAT((plainJob_text+8)(R11), LAST_END);           \
	VPSUBQ    SIXTEEN, LAST_END, LAST_END;             \
	VMOVDQU64 ·powersOfTen(SB), POWERS_LOW;            \
	VMOVDQU64 ·powersOfTen+64(SB), POWERS_HIGH;        \
	MOVQ      $0x0706050403020100, AX;                 \
	VMOVQ     AX, X5;                                  \
	VPMOVZXBQ X5, Z5;                                  \
	SPLAT(R10, OFFSETS);                               \
	VPMULLQ   Z5, OFFSETS, OFFSETS;                    \
	IMULQ     $Cell__size, R10

#define TWO_CELLS(reg) \
	VMOVQ   (BX), reg;                 \
	VPINSRQ $1, (BX)(R10*1), reg, reg; \
	LEAQ    (BX)(R10*2), BX

// TAKE loads the next cells. The 16 bytes before the end of a good one are in the text.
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
	JMP          taken;                   \
eight:                                    \
	TWO_CELLS(X5);                        \
	TWO_CELLS(X6);                        \
	TWO_CELLS(X7);                        \
	TWO_CELLS(X8);                        \
	VINSERTI128  $1, X6, Y5, Y5;          \
	VINSERTI128  $1, X8, Y7, Y7;          \
	VINSERTI64X4 $1, Y7, Z5, START;       \
taken:                                    \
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
	INCQ    R8;               \
	INCQ    R9;               \
	SUBQ    DX, CX
