package parquet

import (
	"encoding/json"
	"slices"

	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// withoutGeoSummaries returns key-value metadata that stays true whatever the rows
// become. Of the conventions in use only GeoParquet sums rows up there, and
// readers skip a file by that.
func withoutGeoSummaries(pairs []meta.KeyValue) []meta.KeyValue {
	i := slices.IndexFunc(pairs, func(p meta.KeyValue) bool { return p.Key == "geo" && p.Value != nil })
	var geo map[string]json.RawMessage
	var columns map[string]map[string]json.RawMessage
	if i < 0 || json.Unmarshal([]byte(*pairs[i].Value), &geo) != nil || json.Unmarshal(geo["columns"], &columns) != nil {
		return pairs
	}
	for _, column := range columns {
		if delete(column, "bbox"); column["geometry_types"] != nil {
			column["geometry_types"] = json.RawMessage("[]") // unknown
		}
	}
	geo["columns"], _ = json.Marshal(columns) // What was just decoded can be encoded.
	value, _ := json.Marshal(geo)
	pairs = slices.Clone(pairs)
	pairs[i].Value = new(string(value))
	return pairs
}
