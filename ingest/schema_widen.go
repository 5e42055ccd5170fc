package ingest

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
)

// Under [Evolve], a column whose type does not hold the values of a new file is widened in place, provided
// that every stored value stays the same:
//
//   - int64 becomes float64 or a decimal.
//   - float64 becomes a decimal.
//   - A decimal or a time gets more digits.
//   - A date becomes a datetime or a timestamp.

// A widener chooses wider types for the columns of a table. It reads the stored values where the choice depends on them.
type widener struct {
	cfg   *runConfig
	table *targetTable
}

// maxExactFloat is the largest magnitude up to which a float64 holds every integer.
const maxExactFloat = 1 << 53

// canWiden reports whether a wider type may hold a cell that does not fit a column. The column may be nil.
func canWiden(c *learnedColumn) bool {
	if c == nil || c.Untyped {
		return false
	}
	return isNumber(c.Type) || c.Type == connector.Date
}

// widen gives the columns of a schema the types that the samples need. outgrown has the columns for which a
// value of a file with its own types has already failed to convert.
func (w *widener) widen(ctx context.Context, learned *learnedSchema, samples []*fileSample, outgrown map[string]bool) error {
	requirements := map[*learnedColumn]*typeRequirement{}
	for _, sample := range samples {
		for _, c := range sample.columns {
			kept := learned.column(c.Name)
			if kept == nil || kept.Untyped || c.Untyped || kept.Type.IsNested() {
				continue
			}
			if requirements[kept] == nil {
				requirements[kept] = new(typeRequirement)
			}
			requirements[kept].add(sample.file, *kept, c, outgrown[kept.Name])
		}
	}
	for i := range learned.Columns {
		kept := &learned.Columns[i]
		need := requirements[kept]
		if need == nil || need.file == nil {
			continue
		}
		wider, err := w.widerType(ctx, *kept, need)
		if err != nil {
			return err
		}
		if wider.Kind() == 0 || wider == kept.Type || !w.cfg.allowsType(kept.Name, wider) {
			continue // The files that need it will fail.
		}
		if kept.Type == connector.Date && wider.Kind() == connector.KindTimestamp {
			kept.TakesDates = true
		}
		kept.Type = wider
		learned.causes[kept.Name] = need.file
	}
	return nil
}

// A typeRequirement is what some files need of one column beyond its present type.
type typeRequirement struct {
	file *file // the first file that needs a wider type, or nil if none does

	types        []connector.Type // the types that files carry, or that fields declare
	cells        []connector.Type // for each file of text, the narrowest type for its cells that do not fit
	exceedsFloat bool             // some number would lose digits as a float64
}

// add takes in one file's column. outgrown says that a value of a file that carries its own
// types has failed to convert. Without that, the values may well fit although the type is wider.
func (r *typeRequirement) add(f *file, kept learnedColumn, c sourceColumn, outgrown bool) {
	r.exceedsFloat = r.exceedsFloat || c.ExceedsFloat
	switch {
	case c.WiderType.Kind() != 0:
		r.cells = append(r.cells, c.WiderType)
		if kept.Type == connector.Float64 && !c.ExceedsFloat {
			return // Its numbers fit, and only tell how many digits a decimal would need.
		}
	case c.Type != kept.Type && (outgrown || !fitsType(kept, &c)):
		r.types = append(r.types, c.Type)
	default:
		return
	}
	if r.file == nil {
		r.file = f
	}
}

// widerType returns the type that meets a requirement, or the zero Type if there is none.
func (w *widener) widerType(ctx context.Context, kept learnedColumn, need *typeRequirement) (connector.Type, error) {
	if kept.Type == connector.Float64 {
		return w.decimalForFloats(ctx, kept.Name, need)
	}
	wider := kept.Type
	for _, other := range need.types {
		wider = w.joinTypes(wider, other)
	}
	if !isNumber(kept.Type) {
		for _, other := range need.cells {
			wider = w.joinTypes(wider, other)
		}
		return wider, nil
	}
	hasFractions := slices.ContainsFunc(need.cells, plans.HasFraction)
	integersGainFractions := wider == connector.Int64 && hasFractions && !need.exceedsFloat
	if wider == connector.Float64 || integersGainFractions {
		// A first load would infer float64 for such numbers, unless some integer is too large for it.
		if exceeds, err := w.exceedsFloat(ctx, kept.Name); !exceeds || err != nil {
			return connector.Float64, err
		}
		wider = kept.Type
	}
	if len(need.cells) == 0 {
		return wider, nil
	}
	return widerDecimal(wider, need.cells), nil
}

// joinTypes returns a type that holds the values of both, or else kept.
func (w *widener) joinTypes(kept, other connector.Type) connector.Type {
	inUTC := w.cfg.Timezone == "" || w.cfg.Timezone == "UTC" // Destinations take a date for its midnight in UTC.
	if kept == connector.Date && other.Kind() == connector.KindTimestamp && inUTC {
		return other
	}
	both := column.WiderValues(kept.Arrow(), other.Arrow())
	if both == nil {
		return kept
	}
	wider, _ := connector.TypeOf(both) // It is made of types that Berth has.
	return wider
}

// widerDecimal returns a decimal for the values of an int64 or decimal column and of some
// cells. It stays within the 38 digits that every destination has, unless kept is beyond them.
// A column that already has all 38 trades whole digits for a longer fraction; the destination
// refuses that if a stored value needs them.
func widerDecimal(kept connector.Type, cells []connector.Type) connector.Type {
	const int64Digits = 19
	limit, keptWhole := decimal128.MaxPrecision, kept.Precision()-kept.Scale()
	whole, scale := 0, kept.Scale()
	if kept == connector.Int64 {
		whole, keptWhole = int64Digits, limit // As inference does, leave all the room there is.
	} else if kept.Precision() > limit {
		limit = connector.MaxPrecision
	}
	hasDecimals := false
	for _, c := range cells {
		if c.Kind() == connector.KindDecimal {
			whole = max(whole, c.Precision()-c.Scale())
			scale = max(scale, c.Scale())
			hasDecimals = true
		}
	}
	if !hasDecimals || whole+scale > limit {
		return connector.Type{}
	}
	return connector.Decimal(min(max(whole, keptWhole)+scale, limit), scale)
}

// exceedsFloat reports whether a column of the table has an integer that a float64 may not hold.
func (w *widener) exceedsFloat(ctx context.Context, name string) (bool, error) {
	if present, _ := w.table.presentType(name); present != connector.Int64 {
		return false, nil
	}
	large := connector.Or(connector.Gt(name, int64(maxExactFloat)), connector.Lt(name, int64(-maxExactFloat)))
	return w.table.rows(large, name).hasMoreRowsThan(ctx, 0)
}

// allowsType reports whether a column could still play its part in the load with another type.
// In a key, 1.10 and 1.1 must not become one value, and a history is ordered by times or integers.
func (s *spec) allowsType(name string, wider connector.Type) bool {
	if slices.Contains(s.Key, name) && plans.HasFraction(wider) {
		return false
	}
	ordersHistory := s.Mode == History && name == s.LatestBy
	return !ordersHistory || !isNumber(wider)
}
