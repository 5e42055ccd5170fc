package ingest

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/connector"
)

// A column with fractions is a float64 until a number comes that a float64 cannot hold, such
// as 9007199254740993. It then becomes a decimal, so that the order of the files does not
// matter. Each stored float becomes the shortest decimal that reads back as that float, which
// is the number that its file had.

// decimalForFloats returns the decimal that holds both the stored values of a float64 column and the
// numbers of a requirement, or the zero Type if there is none.
func (w *widener) decimalForFloats(ctx context.Context, name string, need *typeRequirement) (connector.Type, error) {
	if !need.exceedsFloat || len(need.types) > 0 || w.table.narrowType(name) != "" {
		return connector.Type{}, nil
	}
	stored, err := w.decimalForStored(ctx, name)
	if err != nil {
		return connector.Type{}, err
	}
	return decimalFor(append(need.cells, stored)), nil
}

// decimalForStored returns the narrowest decimal for the values of a float64 column of the
// table, or float64 if no decimal holds them.
func (w *widener) decimalForStored(ctx context.Context, name string) (connector.Type, error) {
	rows, end, err := w.table.scan(ctx, connector.IsNotNull(name), name)
	if err != nil {
		return connector.Type{}, err
	}
	defer end()
	wholeDigits, scale := 1, 0
	var text []byte
	for rows.Next() {
		for _, value := range rows.RecordBatch().Column(0).(*array.Float64).Float64Values() {
			text = strconv.AppendFloat(text[:0], math.Abs(value), 'f', -1, 64)
			whole, fraction, _ := bytes.Cut(text, []byte("."))
			wholeDigits, scale = max(wholeDigits, len(whole)), max(scale, len(fraction))
			if math.IsNaN(value) || math.IsInf(value, 0) || wholeDigits+scale > decimal128.MaxPrecision {
				return connector.Float64, nil
			}
		}
	}
	return connector.Decimal(wholeDigits+scale, scale), rows.Err()
}

// decimalFor returns a decimal of 38 digits that holds the values of some types, or the zero
// Type if one of them is no decimal or they need more digits.
func decimalFor(types []connector.Type) connector.Type {
	if slices.ContainsFunc(types, func(t connector.Type) bool { return t.Kind() != connector.KindDecimal }) {
		return connector.Type{}
	}
	return widerDecimal(connector.Decimal(decimal128.MaxPrecision, 0), types)
}

// fitMixedNumbers takes the columns that [schemaInferrer.inferTypes] found mixed. It makes a decimal of each
// column in which some file has a number that a float64 cannot hold. The other columns get their fallback type.
func (in *schemaInferrer) fitMixedNumbers(ctx context.Context, learned *learnedSchema, samples []*fileSample, mixed map[string]connector.Type) error {
	const fullScan, findWider = true, true
	samples, err := in.resample(ctx, *learned, samples, fullScan, findWider)
	if err != nil {
		return err
	}
	for i := range learned.Columns {
		kept := &learned.Columns[i]
		fallback, isMixed := mixed[kept.Name]
		if !isMixed {
			continue
		}
		var need typeRequirement
		for _, sample := range samples {
			if c := sample.column(kept.Name); c != nil {
				const outgrown = false // Only files of text have mixed numbers.
				need.add(sample.file, *kept, *c, outgrown)
			}
		}
		if wider := decimalFor(need.cells); need.exceedsFloat && wider.Kind() != 0 {
			kept.Type = wider
			continue
		}
		kept.Type = fallback
		if fallback == connector.String {
			in.typeNotes = append(in.typeNotes, fmt.Sprintf("column %q is read as text: neither float64 nor a decimal holds all its numbers", kept.Source))
		}
	}
	return nil
}
