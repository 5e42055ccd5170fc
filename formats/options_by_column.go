package formats

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/berthdata/berth/connector"
)

// ByColumn is an option that can have a different value for each column. It maps column names to
// values. The key "*" has the value for all the other columns.
//
// In JSON it is either such an object, or a single value for every column. Each value is an [OptionValue].
type ByColumn map[string]string

// For returns the value for a column, or "" if there is none.
func (b ByColumn) For(column string) string { return cmp.Or(b[column], b["*"]) }

// UnmarshalJSON accepts an object or a single value.
func (b *ByColumn) UnmarshalJSON(data []byte) error {
	if isObject := bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")); !isObject {
		var value OptionValue
		if err := json.Unmarshal(data, &value); err != nil {
			return err
		}
		*b = ByColumn{"*": string(value)}
		return nil
	}
	var values map[string]OptionValue
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	if *b == nil {
		*b = ByColumn{}
	}
	for column, value := range values {
		(*b)[column] = string(value)
	}
	return nil
}

// An OptionValue is one value of a [ByColumn]. In JSON it is a string, or a list of date
// formats, which is joined with [JoinDateFormats].
type OptionValue string

// UnmarshalJSON accepts a string or a list of strings.
func (v *OptionValue) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(v)) == nil {
		return nil
	}
	var list []string
	if json.Unmarshal(data, &list) != nil || len(list) == 0 {
		return connector.Errorf(connector.ErrInvalid, "must be a string, or for date_format a list of strings, not %.40s", data)
	}
	*v = OptionValue(JoinDateFormats(list...))
	return nil
}

// dateFormatSeparator joins a list of date formats. It is not a valid strftime directive, so a
// single format cannot be mistaken for a list.
const dateFormatSeparator = "%|"

// JoinDateFormats returns a value for [Options.DateFormat] that accepts any of several strftime
// formats. A read fails on a cell that two of the formats parse as different dates. A write uses
// the first format.
func JoinDateFormats(formats ...string) string { return strings.Join(formats, dateFormatSeparator) }

// SplitDateFormats undoes [JoinDateFormats]. A single format gives a list of one.
func SplitDateFormats(joined string) []string {
	var formats []string
	start := 0
	for i := 0; i < len(joined); i++ {
		if joined[i] != '%' {
			continue
		}
		if strings.HasPrefix(joined[i:], dateFormatSeparator) {
			formats = append(formats, joined[start:i])
			start = i + len(dateFormatSeparator)
		}
		i++ // Skip the directive's second character, so that "%%|" is not taken for a separator.
	}
	return append(formats, joined[start:])
}
