// Registers and macros that numbers_amd64.s and dates_amd64.s share.
//
// Both parsers handle eight cells per iteration, one in each 64-bit lane. A "word" is
// eight bytes of a cell's text, with the first character in the lowest byte. Neither
// parser branches on a single cell: each check clears the cell's bit in the mask GOOD.
//
// General registers, as BEGIN sets them:
//
//	R11  the parseJob            SI   the text
//	BX   the next cell           R10  the bytes from one row's cell to the next
//	DI   the next value          CX   the rows that are left
//	R8   the next byte of filled R12  the rows, less the filled cells so far
//	R9   the next byte of missed R14  the last offset at which 16 bytes can be loaded

#define START  Z0
#define LENGTH Z1
#define END    Z2 // the offset of the cell's end, less 16
#define PLACES Z3 // the number of digits after the decimal mark
#define VALUE  Z4

#define ROWS   K1 // the lanes that have a row
#define FILLED K2 // the lanes whose cell is not NULL
#define GOOD   K3 // the lanes that have passed every check so far

// Constants. Each parser defines its own from Z24 on.
#define SIZE_BITS   Z9  // masks a Size to a length; a flag that it keeps makes the cell too long
#define OFFSETS     Z10 // the indexes of eight rows' cells, from the first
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
#define NOT_EQUAL  $4
#define ABOVE   $6

// SPLAT copies value to every lane of reg. It overwrites AX.
#define SPLAT(value, reg) \
	MOVQ         value, AX; \
	VPBROADCASTQ AX, reg

// GATHER loads the word at address into the lanes of mask, and zeroes the others.
#define GATHER(address, mask, reg) \
	KMOVB      mask, K7;      \
	VPXORQ     reg, reg, reg; \
	VPGATHERQQ address, K7, reg

// LOAD_PAIRS loads the FIRST_BYTES or the LAST_BYTES of each cell, 16 in all, as two words.
// It reads the cells' offsets from memory again and not from START. A load that has to wait
// for a vector register keeps iterations from overlapping, and a gather is slower still.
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

#define FIRST_BYTES MOVL rawCell_Start(R13), AX
#define LAST_BYTES \
	MOVL rawCell_Size(R13), AX;  \
	ANDL $(const_escaped-1), AX; \
	ADDL rawCell_Start(R13), AX; \
	SUBL $16, AX

// LOAD_ONE loads 16 bytes of one cell into a quarter of reg. It never reads outside the
// text: if the load would, it loads the last 16 bytes of the text instead.
#define LOAD_ONE(which, quarter, reg) \
	which;                                      \
	CMPL         AX, R14;                       \
	CMOVLHI      R14, AX;                       \
	VINSERTI32X4 quarter, (SI)(AX*1), reg, reg; \
	ADDQ         R10, R13

// EACH_AT_MOST clears GOOD in each lane where a byte of word exceeds that byte of limits.
#define EACH_AT_MOST(limits, word) \
	VPSUBUSB  limits, word, Z5; \
	VPTESTNMQ Z5, Z5, GOOD, GOOD

// FOLD converts a word of eight digit values to their number. It combines the digits into
// pairs, the pairs into groups of four, and then the two groups.
#define FOLD(word) \
	VPMADDUBSW TENS, word, word;     \
	VPMADDWD   HUNDREDS, word, word; \
	VPSRLQ     $32, word, Z5;        \
	VPMULUDQ   E4, word, word;       \
	VPADDQ     Z5, word, word

// POWER_OF_TEN replaces each lane n of reg, from 0 to 15, with 10^n.
#define POWER_OF_TEN(reg) VPERMI2Q POWERS_HIGH, POWERS_LOW, reg

// BEGIN loads the general registers and the shared constants from the parseJob in R11.
#define BEGIN \
	MOVQ parseJob_values(R11), DI;              \
	MOVQ parseJob_rows(R11), CX;                \
	MOVQ parseJob_filled(R11), R8;              \
	MOVQ parseJob_missed(R11), R9;              \
	MOVQ parseJob_cells(R11), BX;               \
	MOVQ parseJob_stride(R11), R10;             \
	MOVQ parseJob_text(R11), SI;                \
	MOVQ CX, R12;                               \
	SPLAT($1, ONE);                             \
	SPLAT($-1, ALL);                            \
	SPLAT($16, SIXTEEN);                        \
	SPLAT($(const_quoted-1), UNQUOTED);         \
	MOVBQZX Form_SkipQuoted(R11), DX;           \
	SHLQ    $31, DX;                            \
	ORQ     $(const_quoted-1), DX;              \
	SPLAT(DX, SIZE_BITS);                       \
	SPLAT($0x3030303030303030, ZEROS);          \
	SPLAT($0x0909090909090909, NINES);          \
	SPLAT($0x010a010a010a010a, TENS);           \
	SPLAT($0x0001006400010064, HUNDREDS);       \
	SPLAT($10000, E4);                          \
	SPLAT(Form_Fraction(R11), FRACTION);        \
	MOVQ      (parseJob_text+8)(R11), R14;      \
	SUBQ      $16, R14;                         \
	SPLAT(R14, LAST_END);                       \
	VMOVDQU64 ·powersOfTen(SB), POWERS_LOW;     \
	VMOVDQU64 ·powersOfTen+64(SB), POWERS_HIGH; \
	MOVQ      $0x0706050403020100, AX;          \
	VMOVQ     AX, X5;                           \
	VPMOVZXBQ X5, Z5;                           \
	SPLAT(R10, OFFSETS);                        \
	VPMULLQ   Z5, OFFSETS, OFFSETS;             \
	IMULQ     $rawCell__size, R10

// TWO_CELLS loads the cells of the two rows at R13, and advances R13.
#define TWO_CELLS(reg) \
	VMOVQ   (R13), reg;                 \
	VPINSRQ $1, (R13)(R10*1), reg, reg; \
	LEAQ    (R13)(R10*2), R13

// LOAD_CELLS loads the next eight cells, and sets START, LENGTH, END and the three masks.
// A cell is GOOD only if the 16 bytes before its end are within the text. If fewer than
// eight rows are left, their cells are copied to the stack frame and padded with NULLs.
#define LOAD_CELLS \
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
	MOVQ         $rawCell__size, R10;     \
eight:                                    \
	MOVQ         BX, R13;                 \
	TWO_CELLS(X5);                        \
	TWO_CELLS(X6);                        \
	TWO_CELLS(X7);                        \
	TWO_CELLS(X8);                        \
	VINSERTI128  $1, X6, Y5, Y5;          \
	VINSERTI128  $1, X8, Y7, Y7;          \
	VINSERTI64X4 $1, Y7, Z5, START;       \
	VPSRLQ   $32, START, LENGTH;          \
	VPTESTMQ LENGTH, LENGTH, FILLED;      \
	VPANDQ   SIZE_BITS, LENGTH, LENGTH;   \
	VPANDQ   UNQUOTED, START, START;      \
	VPADDQ   LENGTH, START, END;          \
	VPSUBQ   SIXTEEN, END, END;           \
	VPCMPUQ  AT_MOST, LAST_END, END, FILLED, GOOD

// FINISH_CELLS stores one byte of each of the bitmaps filled and missed, and advances to the
// next eight rows. It sets the zero flag if none are left. R12 is then the number of NULLs.
#define FINISH_CELLS \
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
