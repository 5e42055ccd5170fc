package filescan

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// overlayOptions returns the options that were stored with a file, overridden by each option that
// the table declares.
func overlayOptions(stored, declared formats.Options) (formats.Options, error) {
	storedColumns := slices.Concat(stored.Inferred, stored.Columns)
	merged := formats.Options{
		Columns:     overlayColumns(stored.Columns, withStoredPrecision(declared.Columns, storedColumns)),
		Inferred:    stored.Inferred,
		Nested:      declared.Nested,
		NestedTypes: declared.NestedTypes,
	}
	// JSON omits the options that are not set, so decoding one layer over the other merges all the
	// simple options without naming them.
	for _, layer := range []formats.Options{stored, declared} {
		if err := copyViaJSON(layer, &merged); err != nil {
			return merged, err
		}
	}
	hasNoHeader := merged.HeaderRow != nil && *merged.HeaderRow == 0
	if hasNoHeader {
		// If all of a file's columns were stored, the file has them in that order, even if their
		// names look like column3. If none were stored, there is no order to keep.
		storedInOrder := len(stored.Columns) > 0 && (stored.ByPosition || len(stored.Inferred) == 0)
		merged.ByPosition = declared.ByPosition || storedInOrder
	}
	merged.DecimalMark = overlayByColumn(stored.DecimalMark, declared.DecimalMark)
	merged.DateFormat = overlayByColumn(stored.DateFormat, declared.DateFormat)
	return merged, nil
}

// overlayColumns returns the columns of base, followed by those that only top has. Where both have
// a column, its type comes from top.
func overlayColumns(base, top connector.Columns) connector.Columns {
	merged := slices.Clone(base)
	indexOf := make(map[string]int, len(base))
	for i, c := range base {
		indexOf[c.Name] = i
	}
	for _, c := range top {
		if i, ok := indexOf[c.Name]; ok {
			merged[i] = c
		} else {
			merged = append(merged, c)
		}
	}
	return merged
}

// overlayByColumn gives each column its value from top, or else from base. A default in top
// overrides even the values that base has for single columns.
func overlayByColumn(base, top formats.ByColumn) formats.ByColumn {
	if len(base) == 0 || top[otherColumns] != "" {
		return top
	}
	merged := maps.Clone(base)
	maps.Copy(merged, top)
	return merged
}

// withStoredPrecision returns a copy of declared. Where a declared type, such as timestamp, does not
// say how many digits a second has, the copy takes that from the stored column.
func withStoredPrecision(declared, stored connector.Columns) connector.Columns {
	storedTypes := make(map[string]connector.Type, len(stored))
	for _, c := range stored {
		storedTypes[c.Name] = c.Type
	}
	declared = slices.Clone(declared)
	for i, c := range declared {
		storedType, ok := storedTypes[c.Name]
		if !ok {
			continue
		}
		readAs := column.Declared(c.Type, storedType.Arrow())
		if arrow.TypeEqual(readAs, storedType.Arrow()) {
			declared[i].Type = storedType
		}
	}
	return declared
}

// optionsAsText maps the JSON key of each option that is set, apart from "columns", to its value.
// A string is given without quotes, and any other value as JSON.
func optionsAsText(options formats.Options) (map[string]string, error) {
	var values map[string]json.RawMessage
	if err := copyViaJSON(options, &values); err != nil {
		return nil, err
	}
	texts := make(map[string]string, len(values))
	for key, value := range values {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		texts[key] = text
	}
	return texts, nil
}

// copyViaJSON encodes options without their Columns, and decodes the result into target.
func copyViaJSON[T any](options formats.Options, target *T) error {
	options.Columns = nil
	data, err := json.Marshal(options)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}
