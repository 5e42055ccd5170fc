//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "parse_amd64.h"

// This file parses plain dates, datetimes and timestamps. See parse_amd64.h for the registers.

#define LAST  Z28 // the last eight bytes of the cell
#define CLOCK Z29 // the eight bytes of 15:04:05
#define DAY   Z30 // the second word: the end of the date, and the separator after it
#define WORD  Z31 // the first word of the date

#define USUAL_LENGTH Z24 // the length of a value without a fraction of a second
#define PATTERN      Z25
#define FROM_FIRST   Z26
#define FROM_SECOND  Z27

// CHECK_PATTERN checks that word has digits where pattern has '0', and equals pattern
// elsewhere. It leaves the value of each digit in word, and zero in the other bytes.
#define CHECK_PATTERN(pattern, limits, word) \
	SPLAT(pattern, Z6);    \
	VPXORQ Z6, word, word; \
	SPLAT(limits, Z6);     \
	EACH_AT_MOST(Z6, word)

// func datesAVX512(job *parseJob) (nulls int)
TEXT ·datesAVX512(SB), NOSPLIT, $64-16
	MOVQ job+0(FP), R11
	BEGIN
	SPLAT(Form_Whole(R11), USUAL_LENGTH)
	MOVQ            Form_Layout(R11), R13
	VPBROADCASTQ    fixedLayout_Pattern(R13), PATTERN
	VBROADCASTI32X4 fixedLayout_Shuffles(R13), FROM_FIRST
	VBROADCASTI32X4 (fixedLayout_Shuffles+16)(R13), FROM_SECOND

step:
	LOAD_CELLS
	VPCMPUQ AT_MOST, LAST_END, START, GOOD, GOOD
	LOAD_PAIRS(FIRST_BYTES, WORD, DAY)
	VPSUBQ  USUAL_LENGTH, LENGTH, LENGTH
	CMPB    Form_Kind(R11), $const_Date
	JEQ     date

	// LENGTH is now that of the fraction. Check that it is 0, or that of a point and up to
	// six digits, and that the column's unit keeps those digits.
	VPSUBUSW  ONE, LENGTH, PLACES
	VPCMPEQQ  ONE, LENGTH, K5
	KANDNB    GOOD, K5, GOOD
	VPSRLQ    $1, SIXTEEN, Z5
	VPCMPUQ   BELOW, Z5, LENGTH, GOOD, GOOD
	VPCMPUQ   AT_MOST, FRACTION, PLACES, GOOD, GOOD

	// The time of day is within the last 16 bytes. Shift it into CLOCK.
	LOAD_PAIRS(LAST_BYTES, CLOCK, LAST)
	SPLAT($11, Z6)
	VPADDQ  START, Z6, Z6
	VPSUBQ  END, Z6, Z6
	VPSLLQ  $3, Z6, Z6
	VPSRLVQ Z6, CLOCK, CLOCK
	VPSLLQ  $2, SIXTEEN, Z7
	VPSUBQ  Z6, Z7, Z7
	VPSLLVQ Z7, LAST, Z7
	VPORQ   Z7, CLOCK, CLOCK
	JMP     days

date:
	VPTESTNMQ LENGTH, LENGTH, GOOD, GOOD

days:
	// Make four numbers of 16 bits: the century, the year in it, the month and the day.
	VPXORQ     PATTERN, WORD, WORD
	VPCMPEQB   ZEROS, PATTERN, K5
	VPMOVM2B   K5, Z6
	EACH_AT_MOST(Z6, WORD) // The separators must be those of the pattern.
	VPXORQ     ZEROS, DAY, Z7
	VPSHUFB    FROM_FIRST, WORD, WORD
	VPSHUFB    FROM_SECOND, Z7, Z7
	VPORQ      Z7, WORD, WORD
	EACH_AT_MOST(NINES, WORD)
	VPMADDUBSW TENS, WORD, WORD

	// Look up the first day of this month and of the next, and check that the day is between them.
	SPLAT($(1<<32|12<<16|1200), Z6)
	VPMADDWD Z6, WORD, Z7
	VPSRLQ   $32, Z7, Z8
	VPSUBQ   ONE, Z8, Z8
	SPLAT($12, Z6)
	VPCMPUQ  BELOW, Z6, Z8, GOOD, GOOD
	VPANDQ   UNQUOTED, Z7, Z7
	VPADDQ   Z8, Z7, Z7
	SPLAT($(12*const_firstYear), Z6)
	VPSUBQ   Z6, Z7, Z7
	SPLAT($const_months, Z6)
	VPCMPUQ  BELOW, Z6, Z7, GOOD, GOOD
	LEAQ     ·monthStarts(SB), R13
	GATHER((R13)(Z7*4), GOOD, Z8)
	VPSLLQ   $32, Z8, VALUE
	VPSRAQ   $32, VALUE, VALUE
	VPSRAQ   $32, Z8, Z8
	VPSUBQ   VALUE, Z8, Z8
	VPSRLQ   $48, WORD, Z7
	VPSUBQ   ONE, Z7, Z7
	VPCMPUQ  BELOW, Z8, Z7, GOOD, GOOD
	VPADDQ   Z7, VALUE, VALUE

	CMPB        Form_Kind(R11), $const_Date
	JNE         clock
	VMOVDQA64.Z VALUE, GOOD, VALUE
	VPMOVQD     VALUE, ROWS, (DI)
	ADDQ        $32, DI
	JMP         next

clock:
	// Check that a T or a space follows the date.
	VPSLLQ   $40, DAY, DAY
	VPSRLQ   $56, DAY, DAY
	SPLAT($0x54, Z6) // T
	VPCMPEQQ Z6, DAY, GOOD, K5
	SPLAT($0x20, Z6)
	VPCMPEQQ Z6, DAY, GOOD, GOOD
	KORB     K5, GOOD, GOOD

	// Add ten times each digit to the next, which leaves the hour, the minute and
	// the second in bytes 1, 4 and 7.
	CHECK_PATTERN($0x30303a30303a3030, $0x0909000909000909, CLOCK) // 00:00:00
	SPLAT($(10<<8|1), Z6)
	VPMULLQ    Z6, CLOCK, CLOCK
	SPLAT($0x3bffff3bffff17ff, Z6)
	EACH_AT_MOST(Z6, CLOCK)
	SPLAT($(1<<56|1<<32|60<<8), Z6)
	VPMADDUBSW Z6, CLOCK, CLOCK
	SPLAT($(1<<48|60<<32|60), Z6)
	VPMADDWD   Z6, CLOCK, CLOCK
	VPSRLQ     $32, CLOCK, Z7
	VPANDQ     UNQUOTED, CLOCK, CLOCK
	SPLAT($const_secondsPerDay, Z6)
	VPMULDQ    Z6, VALUE, VALUE
	VPADDQ     CLOCK, VALUE, VALUE
	VPADDQ     Z7, VALUE, VALUE
	VMOVDQA64  FRACTION, Z5
	POWER_OF_TEN(Z5)
	VPMULLQ    Z5, VALUE, VALUE

	// The last word has the fraction. In a timestamp it ends in a Z, which is shifted out.
	CMPB     Form_Kind(R11), $const_Timestamp
	JNE      fraction
	VPSRLQ   $56, LAST, Z7
	SPLAT($0x5a, Z6)
	VPCMPEQQ Z6, Z7, GOOD, GOOD
	VPSLLQ   $8, LAST, LAST

fraction:
	// Check the point and the digits of the fraction, and add its value in the column's unit.
	VPSLLQ      $3, LENGTH, Z7
	VPROLVQ     Z7, LAST, Z8
	VPSLLQ      $56, Z8, Z8
	SPLAT($0x2e00000000000000, Z6) // the point
	VPTESTMQ    LENGTH, LENGTH, K5
	VPCMPUQ     NOT_EQUAL, Z6, Z8, K5, K5
	KANDNB      GOOD, K5, GOOD
	VPSLLQ      $3, PLACES, Z7
	VPSRLVQ     Z7, ALL, Z7
	VPXORQ      ZEROS, LAST, LAST
	VPANDNQ     LAST, Z7, LAST
	EACH_AT_MOST(NINES, LAST)
	FOLD(LAST)
	VPSUBQ      PLACES, FRACTION, Z5
	POWER_OF_TEN(Z5)
	VPMULUDQ    Z5, LAST, LAST
	VPADDQ.Z    LAST, VALUE, GOOD, VALUE
	VMOVDQU64   VALUE, ROWS, (DI)
	ADDQ        $64, DI

next:
	FINISH_CELLS
	JNZ step

	VZEROUPPER
	MOVQ R12, nulls+8(FP)
	RET
