package iceberg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/iceberg/internal/avro"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// Berth writes no delete files, and pyiceberg cannot, so these tests build them
// from the specification.

// deleteFile stages rows as a delete file in the partition of a data file.
func (m *fixture) deleteFile(d *draft, of *entry, content int64, columns []field, objects string) *entry {
	tableSchema, tableSpec := d.schema, d.spec
	defer func() { d.schema, d.spec = tableSchema, tableSpec }()
	d.schema, d.spec = &schema{Fields: columns}, new(spec)
	e := must(d.writeRows(batchesOf(m.rows(arrowSchema(columns), objects))))[0]
	e.content, e.spec, e.values = content, of.spec, of.values
	return e
}

func (m *fixture) deletePositions(file int, positions ...int) {
	m.commit(func(d *draft, data []*task) []*entry {
		var objects []string
		for _, position := range positions {
			objects = append(objects, fmt.Sprintf(`{"file_path":%q,"pos":%d}`, data[file].location, position))
		}
		columns := []field{{ID: filePathID, Name: "file_path", Type: primitive("string")}, {ID: positionID, Name: "pos", Type: primitive("long")}}
		return []*entry{m.deleteFile(d, data[file].entry, positionContent, columns, strings.Join(objects, ","))}
	})
}

// deleteEqual deletes within the partition of a data file.
func (m *fixture) deleteEqual(file int, objects string, ids ...int64) {
	m.commit(func(d *draft, data []*task) []*entry {
		e := m.deleteFile(d, data[file].entry, equalityContent, d.newEqualitySet(ids).fields(), objects)
		e.equalityIDs = ids
		return []*entry{e}
	})
}

// deleteIDs deletes by the first column, as a keyed effect does.
func (m *fixture) deleteIDs(ids ...string) {
	must(m.table().Edit(m.Context(), m.target(), formats.Edit{
		Request: formats.Request{Fields: []int{0}, Allocator: pool.Allocator},
		Match: func(batch arrow.RecordBatch) (change formats.Change, _ error) {
			for row, cell := range arrowtest.Cells(batch.Column(0)) {
				if slices.Contains(ids, cell) {
					change.Rows = append(change.Rows, int32(row))
				}
			}
			return change, nil
		},
	}))
}

type numberRow struct{ ID int64 }

func (m *fixture) createNumbers(n int) {
	rows := make([]numberRow, n)
	for i := range rows {
		rows[i].ID = int64(i)
	}
	reader := connector.FromSlice(rows)
	defer reader.Release()
	m.create(reader)
}

func TestPositionsCountSkippedRowGroups(t *testing.T) {
	m := newFixture(t)
	m.createNumbers(300_000)
	m.deletePositions(0, 1, 131_072, 280_001)
	m.deletePositions(0, 280_001, 280_003)
	if stats := m.want("id BETWEEN 280000 AND 280004", "280000", "280002", "280004"); stats.RowGroupsSkipped != 2 {
		t.Errorf("stats are %+v", stats)
	}
	m.want("id IN (0, 1, 131071, 131072, 131073)", "0", "131071", "131073")
	m.deleteIDs("280002", "131073")
	m.want("id BETWEEN 280000 AND 280004 OR id IN (1, 131072, 131073, 131074)", "131074", "280000", "280004")
}

func TestDeletedRowsStayDeleted(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long"), `{"id":10},{"id":20},{"id":null},{"id":30},{"id":40},{"id":50}`))
	m.deletePositions(0, 3)
	m.deleteEqual(0, `{"id":40}`, 1)
	m.deleteIDs("20")
	m.want("", "10", "NULL", "50")
	m.append(`{"id":40}`)
	must(m.table().Compact(m.Context(), m.target()))
	m.want("", "10", "NULL", "50", "40")
	if summary := m.table().snapshot.summary(); summary["total-delete-files"] != "0" || summary["total-records"] != "4" {
		t.Errorf("the summary is %v", summary)
	}
}

func TestAMovedTableKeepsItsPositionDeletes(t *testing.T) {
	m := newFixture(t)
	m.createNumbers(3)
	m.deletePositions(0, 1)
	m.alter(func(d document) { d["location"] = jsonOf("file:///root/t/") })
	for _, name := range m.names("t/*/*") {
		m.files["elsewhere/"+name] = m.files[name]
		delete(m.files, name)
	}
	moved := must(Open(t.Context(), Folder{Store: m, Path: "elsewhere/t", Root: "/other"}, Options{}))
	rows := must(formats.Read(t.Context(), moved, connector.Scan{}, connector.RunOptions{}, connector.Origin{}))
	arrowtest.EqualRows(t, []string{"0", "2"}, must(arrowtest.Rows(rows)))
}

func TestEqualityDeletes(t *testing.T) {
	m := newFixture(t)
	point := arrow.StructOf(fields("x", "int", "y", "int").Fields()...)
	m.create(m.rows(fields("part", "string", "id", "int", "at", point), `
		{"part":"a","id":1}, {"part":"a","id":null}, {"part":"a","id":2,"at":{"x":7,"y":0}}, {"part":"a","id":3,"at":{"x":8,"y":0}},
		{"part":"b","id":1}`), "part")
	want := func(want ...string) {
		t.Helper()
		rows, _, err := m.scan(Options{}, "", "part")
		arrowtest.EqualRows(t, want, must(rows, err))
	}
	m.deleteEqual(0, `{"id":1},{"id":null}`, 2)
	want(`"a"`, `"a"`, `"b"`) // NULL equals NULL, and the other partition is let be.
	m.append(`{"part":"a","id":1}`)
	want(`"a"`, `"a"`, `"b"`, `"a"`) // So are later rows.
	m.deleteEqual(0, `{"at":{"x":7}}`, 4)
	want(`"a"`, `"b"`, `"a"`)
	m.evolve(`{"id":1,"name":"part","type":"string"},{"id":2,"name":"id","type":"long"}`)
	m.want("", `"a" | 3`, `"b" | 1`, `"a" | 1`) // A dropped or widened column still deletes.

	m.alter(func(d document) {
		d.push("partition-specs", []byte(`{"spec-id":1,"fields":[]}`))
		d["default-spec-id"] = jsonOf(1)
	})
	m.append(`{"part":"c","id":9}`)
	m.deleteEqual(3, `{"id":1}`, 2)
	m.want("", `"a" | 3`, `"c" | 9`) // With no partition, it deletes everywhere.
	m.want("part = 'b'")
}

// vector spells a deletion vector of one container: an array, or else runs.
func vector(runs bool, cardinality int, values ...uint16) []byte {
	body := le.AppendUint32(le.AppendUint64([]byte(vectorMagic), 1), 0)
	if runs {
		body = le.AppendUint16(le.AppendUint16(le.AppendUint16(append(le.AppendUint32(body, 12347), 1), 0), uint16(cardinality-1)), uint16(len(values)/2))
	} else {
		body = le.AppendUint32(le.AppendUint16(le.AppendUint16(le.AppendUint32(le.AppendUint32(body, 12346), 1), 0), uint16(cardinality-1)), 16)
	}
	for _, v := range values {
		body = le.AppendUint16(body, v)
	}
	return binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), crc32.ChecksumIEEE(body))
}

// addVector upgrades the table to version 3, and gives its first file a vector.
func (m *fixture) addVector(blob []byte, cardinality int64) {
	d := must(m.table().draft(m.Context(), m.target()))
	p := must(d.plan(formats.Request{}))
	m.files["t/data/v.puffin"] = slices.Concat([]byte("PFA1"), blob, []byte("PFA1"))
	var b avro.Buffer
	b.Int(added)
	b.Int(positionContent)
	b.Text(d.locationOf("data/v.puffin"))
	b.Text("PUFFIN")
	b.Int(cardinality)
	b.Text(p.tasks[0].location)
	b.Int(4)
	b.Int(int64(len(blob)))
	location := must(d.writeAvro(avro.File(avroRecord("entry", required(0, "status", avroInt), required(2, "data_file", avroRecord("file",
		required(134, "content", avroInt), required(100, "path", avroString), required(101, "format", avroString),
		required(102, "partition", avroRecord("none")), required(103, "rows", avroLong), required(143, "of", avroString),
		required(144, "offset", avroLong), required(145, "size", avroLong)))), nil, 1, b)))
	vectors := &manifest{location: location, size: smallManifest, content: 1, sequence: d.meta.lastSequence + 1, files: [3]int64{added: 1}, counted: 6}
	d.next["format-version"] = jsonOf(3)
	must(d.commit(revision{operation: "delete", manifests: append(p.manifests, vectors)}))
}

func TestDeletionVectors(t *testing.T) {
	for name, blob := range map[string][]byte{"array": vector(false, 3, 1, 2, 3), "runs": vector(true, 3, 1, 2)} {
		t.Run(name, func(t *testing.T) {
			m := newFixture(t)
			m.createNumbers(5)
			m.deletePositions(0, 0) // A vector stands for all position deletes before it.
			m.addVector(blob, 3)
			m.want("", "0", "4")
			if err := m.table().CheckWritable(); !errors.Is(err, connector.ErrUnsupported) || !strings.Contains(err.Error(), "version 3") {
				t.Errorf("writing gives %v", err)
			}
			for i := range blob {
				m.files["t/data/v.puffin"][4+i] ^= 1
				if rows, _, err := m.scan(Options{}, ""); !errors.Is(err, connector.ErrParse) {
					t.Fatalf("with byte %d damaged: %v, %v", i, rows, err)
				}
				m.files["t/data/v.puffin"][4+i] ^= 1
			}
		})
	}
}

func TestAVectorThatClaimsTerabytesIsDamaged(t *testing.T) {
	m, blob := newFixture(t), vector(false, 1, 1)
	end := len(blob) - crc32.Size
	le.PutUint64(blob[8:], 1<<40)
	binary.BigEndian.PutUint32(blob[end:], crc32.ChecksumIEEE(blob[4:end]))
	m.createNumbers(2)
	m.addVector(blob, 1)
	_, _, err := m.scan(Options{}, "")
	wantError(t, err, connector.ErrParse, "deletion vector")
}
