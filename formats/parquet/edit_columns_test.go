package parquet

import (
	"bytes"
	"encoding/base64"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/arrowschema"
)

func TestDescriptionsOfColumnsFollowAnEdit(t *testing.T) {
	node := func(name string, typ arrow.DataType) *schemaNode {
		return &schemaNode{field: arrow.Field{Name: name, Type: typ}}
	}
	e := metadataEditor{
		edit: formats.ColumnEdit{Rename: map[string]string{"a": "b"}, Drop: []string{"gone", "box"}},
		fields: []editedField{
			{old: node("a", arrow.BinaryTypes.Binary), node: node("b", arrow.BinaryTypes.Binary)},
			{old: node("n", arrow.PrimitiveTypes.Int32), node: node("n", connector.Decimal(12, 2).Arrow()), isEncoded: true},
			{node: node("on", connector.Date.Arrow()), isEncoded: true},
		},
	}
	const spark, removed = "org.apache.spark.sql.parquet.row.metadata", "removed"
	for _, c := range []struct{ key, value, want string }{
		{
			spark, `{"fields":[{"name":"gone"},{"name":"a","type":"binary"},{"name":"n","nullable":false,"type":"integer"}],"type":"struct"}`,
			`{"fields":[{"name":"b","type":"binary"},{"name":"n","nullable":false,"type":"decimal(12,2)"},` +
				`{"metadata":{},"name":"on","nullable":true,"type":"date"}],"type":"struct"}`,
		},
		{spark, `{"fields":[null]}`, ""},
		{
			"geo", `{"columns":{"a":{"covering":{"bbox":{"xmin":["box","xmin"]}},"encoding":"WKB"},"gone":{"bbox":[1,2,3,4]}},"primary_column":"gone"}`,
			`{"columns":{"b":{"encoding":"WKB"}},"primary_column":"b"}`,
		},
		{"geo", `{"columns":{"gone":{}},"primary_column":"gone"}`, removed},
		{"geo", `{"columns":{"a":null},"primary_column":"a"}`, `{"columns":{"b":null},"primary_column":"b"}`},
		{
			"pandas", `{"columns":[{"name":null,"field_name":"gone"},{"name":"a"}],"index_columns":["gone",{"kind":"range"}]}`,
			`{"columns":[{"field_name":"b","name":"b"}],"index_columns":[{"kind":"range"}]}`,
		},
		{"pandas", "not JSON", removed},
		{"parquet.avro.schema", "{}", removed},
		{arrowschema.Key, "not a schema", removed},
		{"owner", "a", "a"},
	} {
		got, keep := e.editValue(c.key, c.value)
		if !keep {
			got = removed
		}
		if got != c.want {
			t.Errorf("%s of %s:\n got %s\nwant %s", c.key, c.value, got, c.want)
		}
	}
}

// A count of two billion in place of any word must not make the decoder allocate for it.
func TestADamagedArrowSchemaIsNotDecodedBlindly(t *testing.T) {
	metadata := arrow.NewMetadata([]string{"k"}, []string{"v"})
	schema := arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.StructOf(arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8, Metadata: metadata})}}, &metadata)
	var message bytes.Buffer
	if err := ipc.NewWriter(&message, ipc.WithSchema(schema)).Close(); err != nil {
		t.Fatal(err)
	}
	decode := func(message []byte) *arrow.Schema {
		return arrowschema.Decode(base64.StdEncoding.EncodeToString(message), 8)
	}
	if got := decode(message.Bytes()); got == nil || !got.Equal(schema) {
		t.Fatalf("the intact schema is decoded as %v", got)
	}
	refused := 0
	for at := 0; at+4 <= message.Len(); at += 4 {
		damaged := bytes.Clone(message.Bytes())
		copy(damaged[at:], []byte{0xff, 0xff, 0xff, 0x7f})
		if decode(damaged) == nil {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
