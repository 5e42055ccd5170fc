package sniff

import (
	"math"
	"strconv"
	"strings"
)

// This file recognizes a header whose names are numbers, such as 2020,2021,2022 or 0,1,2.

// A series is the order that the numbers of a record have, from left to right.
type series uint8

const (
	noSeries        series = iota
	ascendingSeries        // they ascend, which also happens in rows of data
	labelSeries            // they number or measure the columns
)

// seriesOf classifies the numbers of the first of records, given the kinds of its cells and the
// columns below it.
func seriesOf(records recordList, kinds []cellKind, columns []columnSummary) series {
	var fields []int // those that have numbers
	aboveFractions := true
	for field, kind := range kinds {
		if kind == kindNumber {
			fields = append(fields, field)
			aboveFractions = aboveFractions && columns[field].onlyFractions && columns[field].cells > 0
		}
	}
	own := progressionOf(records[0], fields)
	if !own.isNumeric {
		return noSeries
	}
	var next progression
	if len(records) > 1 {
		next = progressionOf(records[1], fields)
	}

	count := len(fields)
	hasLabelColumn, labelColumnIsUnnamed := kinds[0] != kindNumber, kinds[0] == kindEmpty
	isRegular := own.isWhole && own.hasEqualSteps && own.isAscending
	isCounting := isRegular && own.widestStep <= 1
	countsFromZero, countsFromOne := isCounting && own.first == 0, isCounting && own.first == 1
	isYears := own.isYears && !next.isYears && own.widestStep <= 10 && (own.isAscending || own.isDescending)

	switch {
	case isYears && count >= 2, // country,2020,2021
		countsFromZero && labelColumnIsUnnamed,                                     // ,0
		countsFromZero && count >= 2 && aboveFractions,                             // 0,1 above 0.5,0.7
		countsFromZero && count >= 3 && !hasLabelColumn && !next.hasEqualSteps,     // 0,1,2
		countsFromOne && count >= 2 && labelColumnIsUnnamed && !next.hasEqualSteps, // ,1,2
		isRegular && count >= 3 && aboveFractions,                                  // 10,20,30 above fractions
		isCounting && count >= 4 && hasLabelColumn && !next.hasEqualSteps:          // week,5,6,7,8
		return labelSeries
	case own.isAscending:
		return ascendingSeries
	}
	return noSeries
}

// A progression describes the numbers in some fields of a record, from left to right.
type progression struct {
	isNumeric bool // there are some, and strconv parses all of them; otherwise every field is zero

	isWhole, isYears          bool
	isAscending, isDescending bool
	hasEqualSteps             bool
	first, widestStep         float64
}

func progressionOf(r record, fields []int) progression {
	if len(fields) == 0 {
		return progression{}
	}
	p := progression{isNumeric: true, isWhole: true, isYears: true, isAscending: true, isDescending: true, hasEqualSteps: true}
	var previous, previousStep float64
	for i, field := range fields {
		value := r.Value(field)
		number, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return progression{}
		}
		p.isWhole = p.isWhole && !strings.Contains(value, ".")
		p.isYears = p.isYears && isYear(value)

		step := number - previous
		if i == 0 {
			p.first = number
		} else {
			p.isAscending = p.isAscending && step > 0
			p.isDescending = p.isDescending && step < 0
			p.hasEqualSteps = p.hasEqualSteps && (i == 1 || step == previousStep)
			p.widestStep = max(p.widestStep, math.Abs(step))
		}
		previous, previousStep = number, step
	}
	return p
}

func isYear(value string) bool {
	n, err := strconv.Atoi(value)
	return err == nil && 1900 <= n && n <= 2100
}
