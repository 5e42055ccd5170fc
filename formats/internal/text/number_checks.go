package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/berthdata/berth/connector"
)

// This file has the checks that compare a number with the rest of its column, for
// the cells that the sample did not cover.

// A currencyChange is a row whose amount names another currency than the amount before it.
type currencyChange struct {
	row      int
	currency string
}

// noteCurrency records the currency of the amount in a row.
func (d *decoder) noteCurrency(row int, currency []byte) {
	if n := len(d.currencies); len(currency) > 0 && (n == 0 || d.currencies[n-1].currency != string(currency)) {
		d.currencies = append(d.currencies, currencyChange{row, string(currency)})
	}
}

// checkCurrencies faults the first amount that is not in the column's currency. The fault
// ends the read, since leaving out one currency's rows would be an arbitrary choice.
func (c *cursor) checkCurrencies(b *Block, col tableColumn, d *decoder) {
	for _, change := range d.currencies {
		if first := c.currencies.Agree(col.name, change.currency); first != change.currency {
			b.Faults = append(b.Faults, Fault{
				Span: b.Rows[change.row], Column: col.name, Cell: string(d.trimmed(change.row)), Kind: connector.ErrParse, field: col.field,
				Reason: fmt.Sprintf("is in %s, and other amounts of the column are in %s; "+
					"a number column must have one currency, so declare this one a string", change.currency, first),
			})
			return
		}
	}
}

// checkAssumedPoint watches a column whose decimal point is assumed and not proven. It
// faults the cells that would have made the column ambiguous if they had been in the
// sample, unless the rest of the file proves the point.
func (c *cursor) checkAssumedPoint(b *Block, col tableColumn, d *decoder) {
	seen := col.numerals.sampled
	if col.numerals.mark != 0 || c.JSON || c.Sheet != nil || col.typ == connector.Int64 && !d.retried {
		return
	}
	for row := range d.n {
		if d.at(row).Size == 0 {
			continue
		}
		value := d.at(row).In(d.text)
		if d.retried {
			value = bareDigits(d.trimmed(row))
		}
		isNew := !seen.PaddedDecimals && hasPaddedDecimals(value) || !seen.Integers && len(value) > 0 && isInteger(value)
		if !isNew {
			continue
		}
		ambiguous, err := c.lateAmbiguity.find(c.ctx, c.Table, col)
		fault := Fault{Span: b.Rows[row], Column: col.name, Cell: string(d.trimmed(row)), field: col.field,
			Reason: "the column has both whole numbers and numbers like 3.000, whose point may be a thousands mark; set decimal_mark"}
		if err != nil {
			fault.Reason = fmt.Sprintf("the file could not be searched for the column's decimal mark (%v); set decimal_mark", err)
		}
		if fault.Kind = connector.ErrParse; ambiguous || err != nil {
			b.Faults = append(b.Faults, fault)
		}
		return
	}
}

// bareDigits returns value without the currency and the sign of an amount.
func bareDigits(value []byte) []byte {
	if a, ok := parseAmount(value); ok {
		return a.digits
	}
	return value
}

// hasPaddedDecimals tells whether a number ends as 3.000 and 1.080 do.
func hasPaddedDecimals(number []byte) bool {
	return len(number) >= len("1.000") && number[len(number)-len(".000")] == '.' && bytes.HasSuffix(number, []byte("0"))
}

// lateAmbiguity remembers, by field, whether the whole of a file leaves the decimal point
// in doubt. Few columns ever need that search.
type lateAmbiguity struct {
	mu    sync.Mutex
	found map[int]bool
}

func (l *lateAmbiguity) find(ctx context.Context, t *Table, col tableColumn) (ambiguous bool, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ambiguous, known := l.found[col.field]; known {
		return ambiguous, nil
	}
	whole := *t.Source
	whole.Options.Sample = -1
	p := profile{want: connector.Float64, amounts: col.declared, numbers: numberProfile{NumberHints: col.numerals.sampled}}
	_, err := whole.Sample(ctx, func(b *Block) error {
		if p.add(t.evidence(b, col), func(int) int64 { return 0 }); p.settled() {
			return errSettled
		}
		return nil
	})
	if err != nil && !errors.Is(err, errSettled) {
		return false, err
	}
	if l.found == nil {
		l.found = map[int]bool{}
	}
	l.found[col.field] = p.numbers.proven() != '.' && p.numbers.Ambiguous()
	return l.found[col.field], nil
}
