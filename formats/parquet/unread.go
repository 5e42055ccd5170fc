package parquet

import (
	"bytes"
	"encoding/base64"

	"github.com/berthdata/berth/formats"
)

var _ formats.PartialReader = (*table)(nil)

// UnreadParts implements [formats.PartialReader]. Polars writes all the members of an
// enum into the Arrow schema in the footer, and a rewrite keeps that schema as it is.
func (t *table) UnreadParts() ([]string, error) {
	for _, pair := range t.footer.KeyValueMetadata {
		if pair.Key != "ARROW:schema" || pair.Value == nil {
			continue
		}
		schema, _ := base64.StdEncoding.DecodeString(*pair.Value) // Of a damaged one, the start is searched.
		if bytes.Contains(schema, []byte("_PL_ENUM_VALUES")) {
			return []string{"the members of a Polars enum, which its footer lists"}, nil
		}
	}
	return nil, nil
}
