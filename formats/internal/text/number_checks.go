package text

import (
	"context"
	"fmt"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/numfmt"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
)

// This file checks that the numbers of a block are consistent with the rest of their column.
// Inference checks that only for the sample.

// addFatalFault ends the read at a cell, even if bad rows are being skipped.
func addFatalFault(b *raw.Block, c tableColumn, cells *raw.Column, row int, reason string) {
	fault := c.fault(b.Rows[row], cells.Trimmed(row), explanation{reason: reason})
	fault.Fatal = connector.ErrParse
	b.Faults = append(b.Faults, fault)
}

// checkCurrency adds a fault for the first amount that is not in the column's currency. The fault
// is fatal, because skipping the rows of one of two currencies would be an arbitrary choice.
func checkCurrency(b *raw.Block, c tableColumn, cells *raw.Column, changes []decode.CurrencyChange, currencies *formats.Currencies) {
	for _, change := range changes {
		if expected := currencies.LoadOrStore(c.name, change.Currency); expected != change.Currency {
			addFatalFault(b, c, cells, change.Row, fmt.Sprintf("is in %s, and other amounts of the column are in %s; "+
				"a number column must have one currency, so declare this one a string", change.Currency, expected))
			return
		}
	}
}

// A pointChecker watches the CSV columns whose decimal point is only assumed. It looks for a cell
// that would have made the column ambiguous if it had been in the sample. Such a cell is a fatal
// fault, unless the rest of the file proves the point.
type pointChecker struct {
	src *Source

	mu          sync.Mutex
	isAmbiguous map[int]bool // by field, for the few columns that needed a search of the whole file
}

// check checks the cells of one block. retried is from the [decode.Result] of those cells.
func (p *pointChecker) check(ctx context.Context, b *raw.Block, c tableColumn, cells *raw.Column, retried bool) {
	hasOnlyPlainIntegers := c.Type == connector.Int64 && !retried
	if c.Numbers.DecimalMark != 0 || p.src.JSON || p.src.Sheet != nil || hasOnlyPlainIntegers {
		return
	}
	row := firstUnsampledNotation(cells, c.Numbers.Sampled, retried)
	if row < 0 {
		return
	}
	switch isAmbiguous, err := p.searchFile(ctx, c); {
	case err != nil:
		addFatalFault(b, c, cells, row, fmt.Sprintf("the file could not be searched for the column's decimal mark (%v); set decimal_mark", err))
	case isAmbiguous:
		addFatalFault(b, c, cells, row, "the column has both whole numbers and numbers like 3.000, whose point may be a thousands mark; set decimal_mark")
	}
}

// firstUnsampledNotation returns the first row with an integer or a number like 3.000, if the
// sample had no number of that kind. It returns -1 if there is no such row.
func firstUnsampledNotation(cells *raw.Column, sampled formats.NumberHints, retried bool) int {
	for row := range cells.Len {
		cell := cells.At(row)
		if cell.Size == 0 {
			continue
		}
		number := cell.In(cells.Text)
		if retried {
			number = numfmt.AmountDigits(cells.Trimmed(row))
		}
		if !sampled.PaddedDecimals && numfmt.HasPaddedDecimals(number) || !sampled.Integers && len(number) > 0 && numfmt.IsInteger(number) {
			return row
		}
	}
	return -1
}

// searchFile reports whether the column's point is still ambiguous after the whole file is
// profiled. It reads the file at most once for each column.
func (p *pointChecker) searchFile(ctx context.Context, c tableColumn) (isAmbiguous bool, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isAmbiguous, searched := p.isAmbiguous[c.field]; searched {
		return isAmbiguous, nil
	}

	profile := infer.NewProfile(infer.Options{Type: connector.Float64, Amounts: c.declared, Hints: c.Numbers.Sampled})
	err := p.src.ReadAll(ctx, func(b *raw.Block) error {
		profile.Add(c.cellsToProfile(p.src, b), nil)
		if profile.Complete() {
			return split.ErrStop
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	if p.isAmbiguous == nil {
		p.isAmbiguous = map[int]bool{}
	}
	p.isAmbiguous[c.field] = profile.PointIsAmbiguous()
	return p.isAmbiguous[c.field], nil
}
