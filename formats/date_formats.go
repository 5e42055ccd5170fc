package formats

import (
	"encoding/json"
	"strings"

	"github.com/berthdata/berth/connector"
)

// dateFormatSeparator stands between the formats of a list. It is no strftime directive,
// so no single format can be mistaken for a list.
const dateFormatSeparator = "%|"

// JoinDateFormats returns the value of a date_format option that accepts any of several
// strftime formats. It is what a JSON list of formats is decoded to. A cell that two of the
// formats read as different values is an error. Dates are written in the first format.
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
		i++ // The letter of a directive may be another percent sign.
	}
	return append(formats, joined[start:])
}

// An OptionValue decodes a JSON string, or a list of strings, which it joins with [JoinDateFormats].
type OptionValue string

// UnmarshalJSON reads either form.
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
