package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/arrowschema"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// Many writers describe the columns a second time in a footer's key-value metadata, and their readers
// trust that description. This file keeps the known ones true when columns are edited.

// editKeyValues returns the key-value metadata of a file whose columns are edited.
func editKeyValues(pairs []meta.KeyValue, edit formats.ColumnEdit, fields []editedField, limits connector.Limits) (edited []meta.KeyValue) {
	e := metadataEditor{edit: edit, fields: fields, limits: limits}
	for _, pair := range pairs {
		if pair.Value != nil {
			value, keep := e.editValue(pair.Key, *pair.Value)
			if !keep {
				continue
			}
			pair.Value = &value
		}
		edited = append(edited, pair)
	}
	return edited
}

type metadataEditor struct {
	edit   formats.ColumnEdit
	fields []editedField
	limits connector.Limits
}

// editValue returns the new value of a key. keep is false for a description that cannot be brought up to
// date. Readers then go by the Parquet schema.
func (e metadataEditor) editValue(key, value string) (_ string, keep bool) {
	switch key {
	case arrowschema.Key:
		return e.editArrowSchema(value)
	case "pandas":
		return editJSON(value, e.editPandas)
	case "geo":
		return editJSON(value, e.editGeo)
	case "org.apache.spark.sql.parquet.row.metadata":
		// The key must stay, because it shows which calendar the dates follow. Spark ignores a value that it cannot parse.
		edited, _ := editJSON(value, e.editSpark)
		return edited, true
	case "parquet.avro.schema", "avro.schema", "iceberg.schema":
		return "", false
	}
	return value, true
}

func (e metadataEditor) editArrowSchema(encoded string) (_ string, ok bool) {
	stored := arrowschema.Decode(encoded, e.limits.Depth)
	if stored == nil {
		return "", false
	}
	fields := make([]arrow.Field, len(e.fields))
	for i, f := range e.fields {
		fields[i] = f.node.field
		if f.old == nil || !stored.HasField(f.old.field.Name) {
			continue
		}
		old := stored.Field(stored.FieldIndices(f.old.field.Name)[0])
		if !f.isEncoded {
			fields[i] = old
			fields[i].Name = f.node.field.Name
		} else if zone := timeZoneOf(old.Type); zone != "" && timeZoneOf(fields[i].Type) != "" {
			fields[i].Type = &arrow.TimestampType{Unit: fields[i].Type.(*arrow.TimestampType).Unit, TimeZone: zone}
		}
	}
	// The schema has a copy of the other descriptions, which pyarrow prefers to the footer's.
	var keys, values []string
	for i, key := range stored.Metadata().Keys() {
		if key == arrowschema.Key {
			continue
		}
		if value, keep := e.editValue(key, stored.Metadata().Values()[i]); keep {
			keys, values = append(keys, key), append(values, value)
		}
	}
	var message bytes.Buffer
	err := ipc.NewWriter(&message, ipc.WithSchema(arrow.NewSchema(fields, new(arrow.NewMetadata(keys, values))))).Close()
	return base64.StdEncoding.EncodeToString(message.Bytes()), err == nil
}

func timeZoneOf(typ arrow.DataType) string {
	if timestamp, ok := typ.(*arrow.TimestampType); ok {
		return timestamp.TimeZone
	}
	return ""
}

// A jsonObject keeps the text of the values that are not replaced.
type jsonObject map[string]json.RawMessage

// get reports whether the object has a key whose value fits into.
func (o jsonObject) get(key string, into any) bool { return json.Unmarshal(o[key], into) == nil }

// set must be given a value that can be encoded.
func (o jsonObject) set(key string, value any) { o[key], _ = json.Marshal(value) }

// editJSON applies edit to the text of an object. It returns "" and false if either fails.
func editJSON(text string, edit func(jsonObject) bool) (_ string, ok bool) {
	var object jsonObject
	if json.Unmarshal([]byte(text), &object) != nil || object == nil || !edit(object) {
		return "", false
	}
	edited, err := json.Marshal(object)
	return string(edited), err == nil
}

// isEncoded reports whether the column with a new name is added or has changed its type.
func (e metadataEditor) isEncoded(name string) bool {
	return slices.ContainsFunc(e.fields, func(f editedField) bool { return f.isEncoded && f.node.field.Name == name })
}

// editPandas updates the record of a DataFrame's index and dtypes. pandas needs no entry for an added column.
func (e metadataEditor) editPandas(frame jsonObject) bool {
	var columns []jsonObject
	var index []json.RawMessage
	if !frame.get("columns", &columns) || !frame.get("index_columns", &index) {
		return false
	}
	keptColumns, keptIndex := columns[:0], index[:0]
	for _, column := range columns {
		var name string
		if !column.get("field_name", &name) && !column.get("name", &name) {
			return false
		}
		newName, kept := e.edit.NewName(name)
		if !kept {
			continue
		}
		if newName != name {
			column.set("name", newName)
			column.set("field_name", newName)
		}
		if e.isEncoded(newName) { // With these, the dtype follows from the Arrow type.
			column.set("pandas_type", "object")
			column.set("numpy_type", "object")
			column.set("metadata", nil)
		}
		keptColumns = append(keptColumns, column)
	}
	for _, level := range index {
		var name string
		if json.Unmarshal(level, &name) != nil { // A range index has no column.
			keptIndex = append(keptIndex, level)
		} else if newName, kept := e.edit.NewName(name); kept {
			encoded, _ := json.Marshal(newName)
			keptIndex = append(keptIndex, encoded)
		}
	}
	frame.set("columns", keptColumns)
	frame.set("index_columns", keptIndex)
	return true
}

// editGeo updates GeoParquet's list of geometry columns. It returns false if none is left.
func (e metadataEditor) editGeo(geo jsonObject) bool {
	var columns map[string]jsonObject
	var primary string
	if !geo.get("columns", &columns) || !geo.get("primary_column", &primary) {
		return false
	}
	edited := map[string]jsonObject{}
	for name, column := range columns {
		var covering struct{ Bbox map[string][]string } // the paths of the columns that have each row's bounds
		column.get("covering", &covering)
		for _, path := range covering.Bbox {
			if len(path) > 0 && e.edit.Touches(path[0]) {
				delete(column, "covering")
			}
		}
		if newName, kept := e.edit.NewName(name); kept && !e.isEncoded(newName) {
			edited[newName] = column
		}
	}
	if len(edited) == 0 {
		return false
	}
	primary, kept := e.edit.NewName(primary)
	if !kept || edited[primary] == nil {
		primary = slices.Min(slices.Collect(maps.Keys(edited)))
	}
	geo.set("columns", edited)
	geo.set("primary_column", primary)
	return true
}

// editSpark updates Spark's schema. It returns false if a new type has no simple name in Spark.
func (e metadataEditor) editSpark(schema jsonObject) bool {
	var stored []jsonObject
	if !schema.get("fields", &stored) {
		return false
	}
	byName := map[string]jsonObject{}
	for _, field := range stored {
		var name string
		if !field.get("name", &name) {
			return false
		}
		byName[name] = field
	}
	fields := make([]jsonObject, len(e.fields))
	for i, f := range e.fields {
		if f.old == nil {
			fields[i] = jsonObject{"nullable": json.RawMessage("true"), "metadata": json.RawMessage("{}")}
		} else if fields[i] = byName[f.old.field.Name]; fields[i] == nil {
			return false
		}
		fields[i].set("name", f.node.field.Name)
		if f.isEncoded {
			typeName := sparkTypeName(f.node.field.Type)
			if typeName == "" {
				return false
			}
			fields[i].set("type", typeName)
		}
	}
	schema.set("fields", fields)
	return true
}

var sparkTypeNames = map[connector.Kind]string{
	connector.KindString: "string", connector.KindInt64: "long", connector.KindFloat64: "double", connector.KindBool: "boolean",
	connector.KindDate: "date", connector.KindTimestamp: "timestamp", connector.KindDatetime: "timestamp_ntz", connector.KindBytes: "binary",
}

// sparkTypeName returns "" for a type that is nested, or that Spark lacks.
func sparkTypeName(dt arrow.DataType) string {
	t, _ := connector.TypeOf(dt)
	if dt.ID() == arrow.DECIMAL128 {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision(), t.Scale())
	}
	return sparkTypeNames[t.Kind()]
}
