package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A lossyError says that a column's values would change if the column were given another type.
type lossyError struct{ error }

func (e lossyError) Unwrap() error { return e.error }

func isLossy(err error) bool {
	_, lossy := errors.AsType[lossyError](err)
	return lossy
}

func isNumber(t connector.Type) bool {
	return t.Kind() == connector.KindInt64 || t.Kind() == connector.KindFloat64 || t.Kind() == connector.KindDecimal
}

// NeedsTextCast reports whether a cast must go through text to be exact. PostgreSQL and
// DuckDB round when they cast between floats and decimals directly.
func NeedsTextCast(from, to connector.Type) bool {
	return from == connector.Float64 && to.Kind() == connector.KindDecimal || from.Kind() == connector.KindDecimal && to == connector.Float64
}

// isConvertible reports whether values of the type from can be converted to the type to and stay the same. Some
// values may still not fit; checkConversion looks for those.
func isConvertible(from, to connector.Type) bool {
	switch {
	case from == to, isNumber(from) && isNumber(to):
		return true
	case from == connector.Date:
		return to.Kind() == connector.KindDatetime || to.Kind() == connector.KindTimestamp
	case from.Kind() != to.Kind():
		return false
	}
	isPartConvertible := func(from, to connector.Type) bool { return isConvertible(from, to) && !NeedsTextCast(from, to) }
	switch from.Kind() {
	case connector.KindArray:
		return isPartConvertible(from.Elem(), to.Elem())
	case connector.KindStruct, connector.KindMap:
		fields := to.Fields()
		for _, field := range from.Fields() {
			at := slices.IndexFunc(fields, func(c connector.Column) bool { return c.Name == field.Name })
			if at < 0 || !isPartConvertible(field.Type, fields[at].Type) {
				return false
			}
		}
	}
	return true
}

// holdsEveryValue reports whether a conversion is exact whatever the column holds.
func holdsEveryValue(from, to Column) bool {
	if from.fullType() == to.fullType() { // Only the native type gets wider.
		return true
	}
	if to.Type.Kind() != connector.KindDecimal {
		return from.lacksOnlyFieldsOf(to)
	}
	const int64Digits = 19
	wholeDigits := to.Type.Precision() - to.Type.Scale()
	if from.Type.Kind() == connector.KindDecimal {
		return to.Type.Scale() >= from.Type.Scale() && wholeDigits >= from.Type.Precision()-from.Type.Scale()
	}
	return from.Type == connector.Int64 && wholeDigits >= int64Digits
}

// checkConversion fails with a [lossyError] if any stored value of the column from would change in the column to.
// Berth converts the values itself, because a database's cast rounds without an error.
func checkConversion(ctx context.Context, s Session, name Name, from, to Column) error {
	refuse := func(reason string) error {
		return lossyError{connector.Errorf(connector.ErrInvalid, "the column %q of %q cannot change from %s to %s: %s",
			from.Name, s.Dialect().sourceName(name), from.fullType(), to.fullType(), reason)}
	}
	if !isConvertible(from.fullType(), to.fullType()) {
		return refuse("it has values, and they would not stay the same")
	}
	if holdsEveryValue(from, to) {
		return nil
	}
	table := s.Dialect().Table(name)
	query := fmt.Sprintf("SELECT %s FROM %s WHERE NOT %s", from.read(table), table, from.isNull(table))
	err := eachBatch(ctx, s, query, nestedSchemaOf([]Column{from}), func(batch arrow.RecordBatch) error {
		converted, err := column.Convert(pool.Allocator, batch.Column(0), to.Wire)
		if err != nil {
			return err
		}
		defer converted.Release()
		return to.check(converted)
	})
	if badValue, ok := errors.AsType[*column.ValueError](err); ok {
		return refuse(fmt.Sprintf("it holds %.80s, and %s", badValue.Value, badValue.Reason))
	}
	return err
}

// holdsValue reports whether a column is anything but NULL in some row.
func holdsValue(ctx context.Context, s Session, name Name, c Column) (bool, error) {
	table := s.Dialect().Table(name)
	found, err := Text(ctx, s, fmt.Sprintf("SELECT 1 FROM %s WHERE NOT %s LIMIT 1", table, c.isNull(table)))
	return found != "", err
}

// StandardCast is [Dialect.Cast] for a database that casts to the types of its columns.
func StandardCast(value string, from, to Column) string {
	if NeedsTextCast(from.Type, to.Type) {
		value = "CAST(" + fmt.Sprintf(from.Exact, value) + " AS text)"
	} else if from.Type == connector.String && to.Type == connector.String { // The text must be the one that Berth reads.
		value = fmt.Sprintf(cmp.Or(from.Read, "%s"), value)
	}
	return "CAST(" + value + " AS " + to.Native + ")"
}
