package parquet

import (
	"bytes"
	"encoding/base64"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/formats/parquet/internal/arrowschema"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// storeDurations returns the footer metadata that keeps the units of the durations in rows, as
// Arrow-based writers do, and gives the leaves of s those types. It returns none if there are no durations.
func (s *schema) storeDurations(rows *arrow.Schema) ([]meta.KeyValue, error) {
	if !slices.ContainsFunc(rows.Fields(), hasDuration) {
		return nil, nil
	}
	fields := arrowFields(s.fields)
	for i, field := range rows.Fields() {
		if hasDuration(field) {
			fields[i].Type = field.Type
		}
	}
	var message bytes.Buffer
	if err := ipc.NewWriter(&message, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
		return nil, err
	}
	encoded := base64.StdEncoding.EncodeToString(message.Bytes())
	stored := arrowschema.Parse(encoded)
	for i, n := range s.fields {
		n.restoreType(stored.At(i))
	}
	return []meta.KeyValue{{Key: arrowschema.Key, Value: &encoded}}, nil
}

func hasDuration(field arrow.Field) bool {
	switch dt := storableType(field.Type).(type) {
	case *arrow.DurationType:
		return true
	case arrow.NestedType:
		return slices.ContainsFunc(dt.Fields(), hasDuration)
	}
	return false
}
