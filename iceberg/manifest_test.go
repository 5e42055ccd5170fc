package iceberg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	ice "github.com/apache/iceberg-go"
	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// mergeManifests commits a snapshot that only merges the table's manifests.
func (m *fixture) mergeManifests() {
	tx := must(newTransaction(m.Context(), m.table(), m.target()))
	must(tx.commit(snapshotUpdate{operation: opReplace, parentManifests: m.plan().manifests, compact: true}))
}

// describeEntries formats everything about the data files that a rewritten manifest must keep.
func (m *fixture) describeEntries() (lines []string) {
	for _, e := range m.plan().tasks {
		lines = append(lines, fmt.Sprintf("%q %v", e.partitionKey().values, []any{
			e.FilePath(), e.FileFormat(), e.snapshotID, e.sequenceNumber, e.fileSequenceNumber, e.Count(), e.FileSizeBytes(),
			e.ColumnSizes(), e.ValueCounts(), e.NullValueCounts(), e.NaNValueCounts(), e.LowerBoundValues(), e.UpperBoundValues(), e.SplitOffsets(),
		}))
	}
	return lines
}

func TestARewrittenManifestKeepsItsEntries(t *testing.T) {
	for seed, name := range primitiveTypeNames {
		t.Run(name, func(t *testing.T) {
			m, columns := newFixture(t), fields("v", name, "f", "double")
			m.create(m.rows(columns, ""))
			m.editMetadata(func(d jsonObject) { // Replace would not keep the type fixed.
				d.appendTo("partition-specs", []byte(`{"spec-id":1,"fields":[{"source-id":1,"field-id":1000,"name":"v","transform":"identity"}]}`))
				d.set("default-spec-id", 1)
			})
			random := arrowtest.New(t, seed)
			for range 2 {
				m.commit(func(tx *transaction, _ []*scanTask) []*manifestEntry {
					schema := arrowSchema(tx.schema.columns)
					rows := arrowtest.Reader(t, schema, random.Batch(schema, 20))
					defer rows.Release()
					return must(tx.writeRows(batchesOf(rows)))
				})
			}
			before := m.describeEntries()
			m.mergeManifests()
			if diff := cmp.Diff(before, m.describeEntries()); diff != "" || len(m.plan().manifests) != 1 {
				t.Errorf("there are %d manifests; the entries (-before +after):\n%s", len(m.plan().manifests), diff)
			}
			for _, task := range m.plan().tasks { // Each value must also be that of the file's rows.
				for batch, err := range m.table().newReader(t.Context()).data.liveRows([]*scanTask{task}, m.table().schema.columns) {
					got := arrowtest.Cell(literalArray(parsePrimitiveType(name), task.partition[0]), 0)
					if want := arrowtest.Cell(must(batch, err).Column(0), 0); got != want {
						t.Errorf("the partition is %s, and the rows have %s", got, want)
					}
				}
			}
		})
	}
}

func TestACarriedManifestKeepsItsSummaries(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("s", "string", "b", "binary", "f", "double"), `{"s":"","b":"","f":"NaN"}`), "s", "b", "f")
	m.append(`{}`)
	m.append(`{}`)
	empty := []byte{}
	bound := ice.FieldSummary{ContainsNaN: new(false), LowerBound: &empty, UpperBound: &empty}
	if diff := cmp.Diff([]ice.FieldSummary{bound, bound, {ContainsNaN: new(true)}}, m.plan().manifests[2].Partitions()); diff != "" {
		t.Error(diff)
	}
	m.want("s = ''", `"" | x'' | NaN`)
}

// A version 1 list has no sequence numbers, and may lack the counts and contains_nan.
func TestAnUpgradedTableIsWrittenFromAVersion1List(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long"), `{"id":1}`), "id")
	manifest := m.plan().manifests[0]
	schema := avroRecord("list", avroRequired(500, "path", avroString), avroRequired(501, "length", avroLong), avroRequired(502, "spec", avroInt),
		avroOptional(503, "snapshot", avroLong), avroOptional(507, "summaries", avroList(508, avroRecord("summary", avroRequired(509, "nulls", `"boolean"`)))))
	record := must(must(avro.Parse(schema)).Encode(map[string]any{
		"path": manifest.FilePath(), "length": manifest.Length(), "spec": 0, "snapshot": nil, "summaries": []any{map[string]any{"nulls": false}},
	}))
	m.editAvro(m.table().snapshot.ManifestList, func(c *avroContainer) {
		*c = avroContainer{header: map[string][]byte{avroSchemaKey: []byte(schema)}, blocks: []avroBlock{{count: 1, records: record}}}
	})
	m.want("id = 1", "1")
	m.append(`{"id":2}`)
	m.want("", "1", "2")
	if first := m.plan().tasks[0]; first.sequenceNumber != 0 || first.status != ice.EntryStatusEXISTING {
		t.Errorf("the first file has the sequence number %d and the status %d", first.sequenceNumber, first.status)
	}
}

func TestEveryAvroCodecIsReadWithinItsLimit(t *testing.T) {
	records := bytes.Repeat([]byte("record"), 100)
	for codec, compressed := range map[string][]byte{
		avroNoCompress: records, avroDeflate: nil, "zstandard": zstd.EncodeTo(nil, records),
		"snappy": binary.BigEndian.AppendUint32(snappy.Encode(nil, records), crc32.ChecksumIEEE(records)),
	} {
		if compressed == nil {
			compressed = records // pack compresses them.
		}
		file := avroContainer{header: map[string][]byte{}, blocks: []avroBlock{{count: 100, records: compressed}}}.pack(codec)
		if c, err := unpackAvro(file, int64(len(records))); err != nil || !bytes.Equal(c.blocks[0].records, records) {
			t.Errorf("%s: %v", codec, err)
		}
		if _, err := unpackAvro(file, int64(len(records)-1)); !errors.Is(err, errAvroTooLarge) {
			t.Errorf("%s past the limit: %v", codec, err)
		}
	}
}

func TestDamagedAvroRecordsAreErrors(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long", "s", "string"), `{"id":1,"s":"a"}`), "s")
	table := m.table()
	for _, location := range []string{table.snapshot.ManifestList, m.plan().manifests[0].FilePath()} {
		name := m.pathOf(location)
		whole := m.files[name]
		original := must(unpackAvro(whole, math.MaxInt32))
		records := original.blocks[0].records
		planWith := func(schema string, block avroBlock) error {
			m.files[name] = avroContainer{header: map[string][]byte{avroSchemaKey: []byte(schema)}, blocks: []avroBlock{block}}.pack(avroNoCompress)
			_, err := table.newReader(t.Context()).planner.planAll()
			return err
		}
		schema := string(original.header[avroSchemaKey])
		for size := range records {
			wantError(t, planWith(schema, avroBlock{1, records[:size]}), connector.ErrParse, name)
		}
		for _, count := range []int64{-1, 0, 1, 3, 1 << 40} {
			wantError(t, planWith(schema, avroBlock{count, bytes.Repeat(records, 2)}), connector.ErrParse, name)
		}

		doubling := `{"type":"record","name":"r0","fields":[]}`
		for i := range 60 {
			doubling = fmt.Sprintf(`{"type":"record","name":"r%d","fields":[{"name":"a","type":%s},{"name":"b","type":"r%d"}]}`, i+1, doubling, i)
		}
		for _, bad := range []string{
			`"long"`, `"null"`, `{`, `{"type":"array"}`, `{"type":"record","name":"r","fields":[]}`, doubling,
			`{"type":"record","name":"r","fields":[{"name":"a","type":"r"}]}`,
			`{"type":"record","name":"r","fields":[{"name":"a","type":{"type":"fixed","name":"f","size":2000000000}}]}`,
		} {
			wantError(t, planWith(bad, avroBlock{1, records}), connector.ErrParse, name)
		}

		// A huge length or count anywhere in a record may go unnoticed, but must not be allocated.
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for i := range records {
			damaged := slices.Concat(records[:i], binary.AppendVarint(nil, 1<<30), records[i+1:])
			if err := planWith(schema, avroBlock{1, damaged}); err != nil && strings.Contains(err.Error(), "panic") {
				t.Errorf("with byte %d of %s damaged: %v", i, name, err)
			}
		}
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<29 {
			t.Errorf("%d bytes were allocated", allocated)
		}
		m.files[name] = whole
	}
}
