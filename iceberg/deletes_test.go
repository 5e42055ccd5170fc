package iceberg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// Berth writes no delete files, and pyiceberg cannot, so these tests build them
// from the specification.

// deleteFile stages rows as a delete file in the partition of a data file.
func (m *fixture) deleteFile(tx *transaction, of *scanTask, columns []field, objects string, edit func(*editedFile)) []*manifestEntry {
	tableSchema, tableSpec := tx.schema, tx.spec
	defer func() { tx.schema, tx.spec = tableSchema, tableSpec }()
	tx.schema, tx.spec = newSchema(0, nil, columns), new(partitionSpec)
	e := addedCopy(must(tx.writeRows(batchesOf(m.rows(arrowSchema(columns), objects))))[0], edit)
	e.spec, e.partition = of.spec, of.partition
	return []*manifestEntry{e}
}

func (m *fixture) deletePositions(file int, positions ...int) {
	m.commit(func(tx *transaction, data []*scanTask) []*manifestEntry {
		var objects []string
		for _, position := range positions {
			objects = append(objects, fmt.Sprintf(`{"file_path":%q,"pos":%d}`, data[file].FilePath(), position))
		}
		return m.deleteFile(tx, data[file], ice.PositionalDeleteSchema.Fields(), strings.Join(objects, ","), func(f *editedFile) {
			f.content = ice.EntryContentPosDeletes
		})
	})
}

// deleteEqual deletes within the partition of a data file.
func (m *fixture) deleteEqual(file int, objects string, ids ...int) {
	m.commit(func(tx *transaction, data []*scanTask) []*manifestEntry {
		set := equalityDeleteSet{keyPaths: equalityKeyPaths(tx.base.meta, ids)}
		return m.deleteFile(tx, data[file], set.columns(), objects, func(f *editedFile) {
			f.content, f.equalityIDs = ice.EntryContentEqDeletes, ids
		})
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
	m.editMetadata(func(d jsonObject) { d["location"] = toJSON("file:///root/t/") })
	for _, name := range m.names("t/*/*") {
		m.files["elsewhere/"+name] = m.files[name]
		delete(m.files, name)
	}
	moved := must(openTable(t.Context(), formats.Directory{Store: m, Path: "elsewhere/t", Root: "/other"}, formats.TimeTravel{}))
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
		rows, _, err := m.scan(formats.TimeTravel{}, "", "part")
		arrowtest.EqualRows(t, want, must(rows, err))
	}
	m.deleteEqual(0, `{"id":1},{"id":null}`, 2)
	want(`"a"`, `"a"`, `"b"`) // NULL equals NULL, and the other partition is left alone.
	m.append(`{"part":"a","id":1}`)
	want(`"a"`, `"a"`, `"b"`, `"a"`) // So are later rows.
	m.deleteEqual(0, `{"at":{"x":7}}`, 4)
	want(`"a"`, `"b"`, `"a"`)
	m.evolve(`{"id":1,"name":"part","type":"string"},{"id":2,"name":"id","type":"long"}`)
	m.want("", `"a" | 3`, `"b" | 1`, `"a" | 1`) // A dropped or widened column still deletes.

	m.editMetadata(func(d jsonObject) {
		d.appendTo("partition-specs", []byte(`{"spec-id":1,"fields":[]}`))
		d["default-spec-id"] = toJSON(1)
	})
	m.append(`{"part":"c","id":9}`)
	m.deleteEqual(3, `{"id":1}`, 2)
	m.want("", `"a" | 3`, `"c" | 9`) // With no partition, it deletes everywhere.
	m.want("part = 'b'")
}

// vector encodes a deletion vector of one container: an array, or else runs.
func vector(runs bool, cardinality int, values ...uint16) []byte {
	le := binary.LittleEndian
	body := le.AppendUint64([]byte(deletionVectorMagic), 1) // one bucket
	body = le.AppendUint32(body, 0)                         // its key
	if runs {
		body = append(le.AppendUint32(body, 12347), 1) // the cookie, and the flag of a run container
	} else {
		body = le.AppendUint32(le.AppendUint32(body, 12346), 1) // the cookie, and one container
	}
	body = le.AppendUint16(le.AppendUint16(body, 0), uint16(cardinality-1))
	if runs {
		body = le.AppendUint16(body, uint16(len(values)/2))
	} else {
		body = le.AppendUint32(body, 16) // the offset of the container
	}
	for _, v := range values {
		body = le.AppendUint16(body, v)
	}
	blob := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	return binary.BigEndian.AppendUint32(blob, crc32.ChecksumIEEE(body))
}

// addVector upgrades the table to version 3, and gives its first file a vector.
func (m *fixture) addVector(blob []byte, cardinality int64) {
	tx := must(newTransaction(m.Context(), m.table(), m.target()))
	p := must(tx.reader.planner.planAll())
	m.files["t/data/v.puffin"] = slices.Concat([]byte("PFA1"), blob, []byte("PFA1"))
	file := must(ice.NewDataFileBuilder(*ice.UnpartitionedSpec, ice.EntryContentPosDeletes, tx.stager.paths.locationOf("data/v.puffin"), ice.PuffinFile, nil, nil, nil, cardinality, 0)).
		ReferencedDataFile(p.tasks[0].FilePath()).ContentOffset(4).ContentSizeInBytes(int64(len(blob))).Build()
	var content bytes.Buffer
	w := must(ice.NewManifestWriter(3, &content, *ice.UnpartitionedSpec, tx.schema.Schema, 1, ice.WithManifestWriterContent(ice.ManifestContentDeletes)))
	if err := errors.Join(w.Add(ice.NewManifestEntry(ice.EntryStatusADDED, nil, nil, nil, file)), w.Close()); err != nil {
		m.Fatal(err)
	}
	sequenceNumber := tx.base.meta.lastSequenceNumber + 1
	vectors := ice.NewManifestFile(2, must(tx.stager.writeAvro(content.Bytes())), smallManifestBytes, 0, 1).
		Content(ice.ManifestContentDeletes).SequenceNum(sequenceNumber, sequenceNumber).AddedFiles(1).Build()
	tx.next.set("format-version", 3)
	must(tx.commit(snapshotUpdate{operation: "delete", parentManifests: append(p.manifests, vectors)}))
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
				if rows, _, err := m.scan(formats.TimeTravel{}, ""); !errors.Is(err, connector.ErrParse) {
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
	binary.LittleEndian.PutUint64(blob[8:], 1<<40)
	binary.BigEndian.PutUint32(blob[end:], crc32.ChecksumIEEE(blob[4:end]))
	m.createNumbers(2)
	m.addVector(blob, 1)
	_, _, err := m.scan(formats.TimeTravel{}, "")
	wantError(t, err, connector.ErrParse, "deletion vector")
}
