//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// This file parses numbers that are too long for numbersAVX512, such as large identifiers,
// 0.30000000000000004 and 1.5e-07. A number may have up to 32 characters, 19 significant
// digits and 22 decimal places. Each of eight cells is scanned into the stack frame, and
// then all eight are checked and converted together.

// These are the offsets in the stack frame of the arrays that SCAN fills, with one entry
// for each cell. In a bit mask, the first character is the highest bit.
#define QUADS  0   // the value of each group of four digits, last group first, in 16 bits
#define DIGITS 128 // a bit mask of the digits
#define POINTS 160 // a bit mask of the decimal marks
#define HEADS  192 // the first four characters, each less '0'
#define TAILS  224 // the four characters that start at the e of an exponent, if any
#define SIZES  256 // the cell's Size

#define GOOD     K3 // the lanes that have passed every check so far
#define NEGATIVE K4
#define EXPONENT K5
#define POINTED  K6

#define REVERSED  Y16
#define ZEROS     Y17
#define NINES     Y18
#define POINT     Y19
#define TENS      Y20
#define HUNDREDS  Y21
#define ALL       Y22
#define LOWS      Z23
#define HIGHS     Z24
#define CASE      Y14
#define LETTER_E  Y15

// The predicates of VPCMPUD X, Y and VCMPPD X, Y, which compare Y with X.
#define EQUAL   $0
#define BELOW   $1
#define AT_MOST $2

#define CONSTANT(at) constants<>+at(SB)

DATA constants<>+0(SB)/8, $0x18191a1b1c1d1e1f // REVERSED
DATA constants<>+8(SB)/8, $0x1011121314151617
DATA constants<>+16(SB)/8, $0x08090a0b0c0d0e0f
DATA constants<>+24(SB)/8, $0x0001020304050607
DATA constants<>+32(SB)/8, $0x0e0c0a0806040200 // LOWS
DATA constants<>+40(SB)/8, $0x0f0d0b0907050301 // HIGHS
DATA constants<>+48(SB)/8, $100000000
DATA constants<>+56(SB)/8, $10000000000000000
DATA constants<>+64(SB)/8, $1000
DATA constants<>+72(SB)/8, $0.999999999
DATA constants<>+80(SB)/8, $1.000000001
DATA constants<>+88(SB)/8, $0.4999
DATA constants<>+96(SB)/8, $0x8000000000000000
GLOBL constants<>(SB), RODATA|NOPTR, $104

// SPLAT copies value to every lane of reg. It overwrites AX.
#define SPLAT(value, reg) \
	MOVL         value, AX; \
	VPBROADCASTD AX, reg

// SCAN loads cell i without reading past its end, and splits off the exponent. It then
// reverses the text and removes everything but the digits. That puts the last digit in the
// first byte, whatever the length of the number.
#define SCAN(i) \
	MOVL          rawCell_Start(BX), AX;  \
	MOVL          rawCell_Size(BX), DX;   \
	ADDQ          R10, BX;                \
	MOVL          DX, (SIZES+4*i)(SP);    \
	BZHIL         DX, R12, DX;            \
	KMOVD         DX, K1;                 \
	VMOVDQU8.Z    (SI)(AX*1), K1, Y0;     \
	VPOR          CASE, Y0, Y1;           \
	VPCMPEQB      LETTER_E, Y1, Y1;       \
	VPMOVMSKB     Y1, AX;                 \
	MOVL          AX, DX;                 \
	NEGL          DX;                     \
	ORL           AX, DX;                 \
	KMOVD         DX, K1;                 \
	VPCOMPRESSB.Z Y0, K1, Y1;             \
	VMOVD         X1, (TAILS+4*i)(SP);    \
	VPXORQ        Y0, Y0, Y1;             \
	VMOVDQU8      Y1, K1, Y0;             \
	VPSUBB        ZEROS, Y0, Y0;          \
	VMOVD         X0, (HEADS+4*i)(SP);    \
	VPERMB        Y0, REVERSED, Y0;       \
	VPCMPUB       AT_MOST, NINES, Y0, K1; \
	VPCMPEQB      POINT, Y0, K2;          \
	KMOVD         K1, (DIGITS+4*i)(SP);   \
	KMOVD         K2, (POINTS+4*i)(SP);   \
	VPCOMPRESSB.Z Y0, K1, Y0;             \
	VPMADDUBSW    TENS, Y0, Y0;           \
	VPMADDWD      HUNDREDS, Y0, Y0;       \
	VPMOVDW       Y0, X0;                 \
	VMOVDQU       X0, (QUADS+16*i)(SP)

// func longNumbersAVX512(job *parseJob)
TEXT ·longNumbersAVX512(SB), NOSPLIT, $288-8
	MOVQ  job+0(FP), R11
	MOVQ  parseJob_rows(R11), CX
	SHRQ  $3, CX
	JZ    done
	MOVQ  parseJob_values(R11), DI
	MOVQ  parseJob_missed(R11), R9
	MOVQ  parseJob_cells(R11), BX
	MOVQ  parseJob_text(R11), SI
	MOVQ  parseJob_stride(R11), R10
	IMULQ $rawCell__size, R10
	MOVL  $-1, R12

	VMOVDQU64    CONSTANT(0), REVERSED
	VPMOVZXBQ    CONSTANT(32), LOWS
	VPMOVZXBQ    CONSTANT(40), HIGHS
	SPLAT($0x30303030, ZEROS)
	SPLAT($0x09090909, NINES)
	SPLAT($0x0a010a01, TENS)
	SPLAT($0x00640001, HUNDREDS)
	SPLAT($-1, ALL)
	SPLAT($0x20202020, CASE)
	SPLAT($0x65656565, LETTER_E)
	VPBROADCASTB Form_Point(R11), POINT
	VPSUBB       ZEROS, POINT, POINT
	MOVBLZX      Form_SkipQuoted(R11), DX
	SHLL         $31, DX
	ORL          $(const_quoted-1), DX
	SPLAT(DX, Y25)                 // masks a Size to a length, as SIZE_BITS does in parse_amd64.h
	SPLAT($32, Y26)
	SPLAT($0xff, Y27)
	SPLAT($(0x100+'-'-'0'), Y28)
	SPLAT($22, Y29)
	SPLAT($0x27100001, Z30)        // 1 and 10,000

next:
	MOVBLZX (R9), R8
	TESTL   R8, R8
	JNZ     scan
	LEAQ    (BX)(R10*8), BX
	JMP     step

scan:
	SCAN(0)
	SCAN(1)
	SCAN(2)
	SCAN(3)
	SCAN(4)
	SCAN(5)
	SCAN(6)
	SCAN(7)
	KMOVB   R8, GOOD
	VPANDD  SIZES(SP), Y25, Y0
	VPCMPUD AT_MOST, Y26, Y0, GOOD, GOOD
	VMOVDQU DIGITS(SP), Y1
	VMOVDQU POINTS(SP), Y2
	VMOVDQU HEADS(SP), Y3

	// Check that any exponent has a sign and two digits, and put its value in Y8.
	VMOVDQU    TAILS(SP), Y8
	VPTESTMD   Y8, Y8, EXPONENT
	VPSRLD     $3, Y26, Y4
	VPSUBD     Y4, Y0, EXPONENT, Y0
	VPSUBB     ZEROS, Y8, Y8
	VPSRLD     $8, Y8, Y4
	VPANDD     Y27, Y4, Y4
	VPSUBD     Y4, Y28, Y4                   // 0 for a minus, 2 for a plus
	VPSRLD     $16, Y8, Y8
	VPSUBUSB   NINES, Y8, Y5
	VPSRLD     $4, Y26, Y6
	VPANDND    Y4, Y6, Y6
	VPORD      Y6, Y5, Y5
	VPTESTMD   Y5, Y5, EXPONENT, K1
	KANDNB     GOOD, K1, GOOD
	VPSHLDW    $8, Y8, Y8, Y8
	VPMADDUBSW TENS, Y8, Y8
	VPTESTNMD  Y4, Y4, K1
	VPXORD     Y4, Y4, Y4
	VPSUBD     Y8, Y4, K1, Y8

	// Check that only digits and decimal marks follow the sign, with at least one digit.
	VPANDD   Y27, Y3, Y4
	VPCMPEQD Y28, Y4, NEGATIVE
	VPSRLD   $8, Y3, NEGATIVE, Y3
	VPSRLVD  Y0, ALL, Y5
	VMOVDQA64 ALL, Y4
	VPSRLD   $1, ALL, NEGATIVE, Y4
	VPANDND  Y4, Y5, Y4
	VPORD    Y1, Y2, Y5
	VPCMPEQD Y4, Y5, GOOD, GOOD
	VPTESTMD Y1, Y1, GOOD, GOOD

	// Check that there is at most one decimal mark, and that it is between two digits.
	VPADDD    ALL, Y2, Y4
	VPTESTNMD Y4, Y2, GOOD, GOOD
	VPSLLD    $1, Y1, Y4
	VPSRLD    $1, Y1, Y5
	VPANDD    Y4, Y5, Y4
	VPANDND   Y2, Y4, Y4
	VPTESTNMD Y4, Y4, GOOD, GOOD

	// Check that no digit follows a leading zero.
	VPTESTNMD Y27, Y3, K1
	VPSRLD    $8, Y3, Y3
	VPANDD    Y27, Y3, Y3
	VPANDD    Y27, NINES, Y4
	VPCMPUD   AT_MOST, Y4, Y3, K1, K1
	KANDNB    GOOD, K1, GOOD

	// Compute the divisor in Z1: ten to the number of decimal places. It is the exact
	// product of two entries of floatPowers.
	VPLZCNTD  Y2, Y4
	VPSUBD    Y4, Y0, Y0
	VPTESTMD  Y2, Y2, POINTED
	VPADDD.Z  ALL, Y0, POINTED, Y0
	VPSUBD    Y8, Y0, EXPONENT, Y0
	VPCMPUD   AT_MOST, Y29, Y0, GOOD, GOOD
	VPMOVZXDQ Y0, Z0
	VPERMPD   ·floatPowers(SB), Z0, Z1
	VPSRLQ    $3, Z0, Z0
	VPERMPD   ·floatPowers+64(SB), Z0, Z0
	VMULPD    Z0, Z1, Z1

	// Compute the dividend in Z2: all the digits as one integer, from four groups of eight.
	VPMADDWD      QUADS(SP), Z30, Z2
	VPMADDWD      (QUADS+64)(SP), Z30, Z4
	VMOVDQA64     Z2, Z3
	VPERMT2Q      Z4, LOWS, Z2
	VPERMT2Q      Z4, HIGHS, Z3
	VPCMPUQ.BCST  BELOW, CONSTANT(64), Z3, GOOD, GOOD
	VPMULLQ.BCST  CONSTANT(56), Z3, Z3
	VPSRLQ        $32, Z2, Z4
	VPMULUDQ.BCST CONSTANT(48), Z4, Z4
	VPSLLQ        $32, Z2, Z2
	VPSRLQ        $32, Z2, Z2
	VPADDQ        Z3, Z2, Z2
	VPADDQ        Z4, Z2, Z2

	CMPB     Form_Kind(R11), $const_Float
	JEQ      float

	// An integer must be below 2^63, and have no decimal mark and no exponent.
	VPMOVQ2M Z2, K1
	KORB     POINTED, K1, K1
	KORB     EXPONENT, K1, K1
	KANDNB   GOOD, K1, GOOD
	VPXORQ   Z3, Z3, Z3
	VPSUBQ   Z2, Z3, NEGATIVE, Z2
	JMP      store

float:
	// Divide with the method of package scalar. The dividend is split into a rounded high part
	// and an exact low part, and the quotient is corrected by its remainder. A cell is missed
	// if the rounding is in doubt, or if the float would not keep all its digits.
	VCVTUQQ2PD    Z2, Z3                  // the high part
	VCVTTPD2UQQ   Z3, Z4
	VPSUBQ        Z4, Z2, Z4
	VCVTQQ2PD     Z4, Z4                  // the low part
	VDIVPD        Z1, Z3, Z5              // the first quotient
	VMOVAPD       Z3, Z6
	VFNMADD231PD  Z1, Z5, Z6
	VADDPD        Z4, Z6, Z6
	VDIVPD        Z1, Z6, Z6              // its correction
	VMULPD.BCST   CONSTANT(72), Z6, Z7
	VMULPD.BCST   CONSTANT(80), Z6, Z6
	VADDPD        Z5, Z7, Z7              // the result
	VADDPD        Z5, Z6, Z6
	VCMPPD        EQUAL, Z6, Z7, GOOD, GOOD
	VFNMADD231PD  Z1, Z7, Z3
	VADDPD        Z4, Z3, Z3
	VPBROADCASTQ  CONSTANT(96), Z4
	VPANDNQ       Z3, Z4, Z3
	VCMPPD.BCST   BELOW, CONSTANT(88), Z3, GOOD, GOOD
	VMOVAPD       Z7, Z2
	VPORQ         Z4, Z7, NEGATIVE, Z2

store:
	VMOVDQU64 Z2, GOOD, (DI)
	KMOVB     GOOD, AX
	XORB      AX, (R9)

step:
	ADDQ $64, DI
	INCQ R9
	DECQ CX
	JNZ  next
	VZEROUPPER

done:
	RET
