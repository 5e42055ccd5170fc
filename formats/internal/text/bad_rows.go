package text

import (
	"bytes"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// withoutBadRows takes a batch with all rows of b, and returns its good rows up to the first fatal
// fault. If it removes bad rows, the error is a [formats.BadRows] that reports each of them once,
// by its first fault. Otherwise the error is that of the fatal fault, if there is one.
func withoutBadRows(s *Source, b *raw.Block, batch arrow.RecordBatch, mem memory.Allocator) (arrow.RecordBatch, error) {
	slices.SortStableFunc(b.Faults, raw.CompareFaults)
	faults, rows := b.Faults, b.Rows
	var fatal error
	if i := slices.IndexFunc(faults, raw.Fault.IsFatal); i >= 0 {
		fatal = s.FaultError(b, faults[i])
		rows = rows[:b.RowsBefore(faults[i].Start)]
		faults = faults[:i]
	}
	// A record is identified by its end offset, because its start offsets can differ. In a JSON array,
	// a row's span includes the white space before the record, but the fault for an unknown key does not.
	faults = slices.CompactFunc(faults, func(x, y raw.Fault) bool { return x.End == y.End })

	good := column.TakeBatch(mem, batch, rowsWithoutFaults(rows, faults))
	if len(faults) == 0 {
		return good, fatal
	}
	return good, &formats.BadRows{Rows: describeBadRows(s, b, faults), Fatal: fatal}
}

// rowsWithoutFaults returns the indexes of the rows that have no fault. Both lists are in file order.
func rowsWithoutFaults(rows []raw.Span, faults []raw.Fault) []int32 {
	good := make([]int32, 0, len(rows))
	for row, span := range rows {
		for len(faults) > 0 && faults[0].End < span.End {
			faults = faults[1:]
		}
		if len(faults) == 0 || faults[0].End != span.End {
			good = append(good, int32(row))
		}
	}
	return good
}

func describeBadRows(s *Source, b *raw.Block, faults []raw.Fault) []connector.BadRow {
	rows := make([]connector.BadRow, len(faults))
	for i, f := range faults {
		cause, _ := errors.AsType[*connector.ParseError](s.badRowError(b, f))
		if i > 0 && cause.Reason == rows[i-1].Reason {
			cause.Reason, cause.Detail = rows[i-1].Reason, rows[i-1].Detail // Share one copy of the text.
		}
		rows[i] = connector.BadRow{ParseError: *cause, Text: string(bytes.Trim(f.In(b.Text), "\r\n"))}
	}
	return rows
}
