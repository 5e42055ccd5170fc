package iceberg

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

// twoCommits makes v1, with the row 0, and v2, with 1 too.
func twoCommits(t *testing.T) *fixture {
	m := newFixture(t)
	m.createNumbers(1)
	m.append(`{"id":1}`)
	return m
}

func TestWhichMetadataIsCurrent(t *testing.T) {
	for _, c := range []struct {
		files, hint string // each file is NAME=N, for a copy of vN or, with 0, an empty file
		rows        int
		kind        error
		text        string
	}{
		{"v1=1 v2=2", "1", 2, nil, ""},
		{"v9=1 v10=2", "", 2, nil, ""},
		{"v1=1 v2.gz=2", "junk", 2, nil, ""},
		{"v1=1 v2=2 v3=0", "2", 0, connector.ErrParse, "v3.metadata.json: the file is empty"},
		{"v1=1", "2", 0, connector.ErrParse, "v2.metadata.json"},
		{"v1=1 v2=1 v2.gz=2", "2", 0, connector.ErrInvalid, `"metadata"`},
		{"", "", 0, connector.ErrNotFound, "no Iceberg table"},
		{"00000-a=1 00001-b=2", "", 2, nil, "00001-b"},
		{"00000-a=1 00001-b=2 00002-c=0", "", 0, connector.ErrParse, "00002-c"},
		{"v1=1 00000-a=2", "1", 2, nil, "00000-a"},
		{"00001-a=1 00001-b=2", "00001-a", 1, nil, "00001-a"},
		{"00001-a=1 00001-b=2", "", 0, connector.ErrInvalid, `"metadata"`},
		{"00000-a=1 00000-b=1 00001-c=2", "", 0, connector.ErrInvalid, `"metadata"`},
	} {
		t.Run(c.files, func(t *testing.T) {
			m := twoCommits(t)
			versions := maps.Clone(m.files)
			maps.DeleteFunc(m.files, func(name string, _ []byte) bool { return strings.HasSuffix(name, ".json") })
			m.files["t/metadata/"+versionHintName] = []byte(c.hint + "\n")
			for file := range strings.FieldsSeq(c.files) {
				name, version, _ := strings.Cut(file, "=")
				data := versions["t/metadata/v"+version+".metadata.json"]
				if strings.HasSuffix(name, ".gz") {
					var packed bytes.Buffer
					z := gzip.NewWriter(&packed)
					must(z.Write(data))
					data = must(&packed, z.Close()).Bytes()
				}
				m.files["t/metadata/"+name+".metadata.json"] = data
			}
			rows, _, err := m.scan(formats.TimeTravel{}, "")
			if c.kind != nil {
				wantError(t, err, c.kind, c.text)
			} else if len(must(rows, err)) != c.rows || !strings.Contains(fmt.Sprint(m.table().Layout().Notes), c.text) {
				t.Errorf("got %v with the notes %q", rows, m.table().Layout().Notes)
			} else if c.text != "" {
				wantError(t, m.table().CheckWritable(), connector.ErrUnsupported, "another catalog")
			}
		})
	}
}

func TestThePastIsReadByIDTimeOrFile(t *testing.T) {
	m := twoCommits(t)
	first, second := m.table().Snapshots()[0].ID, m.table().Snapshots()[1].ID
	m.editMetadata(func(d jsonObject) { // The second was rolled back.
		d["snapshot-log"], d["current-snapshot-id"] = toJSON([]snapshotLogEntry{{first, 1000}, {second, 2000}, {first, 3000}}), toJSON(first)
	})
	for options, want := range map[formats.TimeTravel]int{
		{}: 1, {Snapshot: second}: 2, {Metadata: "v2.metadata.json"}: 2, {Metadata: "t/metadata/v1.metadata.json"}: 1,
		{AsOf: time.UnixMilli(1999)}: 1, {AsOf: time.UnixMilli(2000)}: 2, {AsOf: time.UnixMilli(3000)}: 1,
	} {
		if rows, _, err := m.scan(options, ""); len(rows) != want || err != nil {
			t.Errorf("%+v gives %v, %v", options, rows, err)
		}
	}
	for options, kind := range map[formats.TimeTravel]error{
		{Snapshot: 5}: connector.ErrNotFound, {AsOf: time.UnixMilli(999)}: connector.ErrNotFound, {Metadata: "v7.metadata.json"}: connector.ErrNotFound,
		{Metadata: "../../x.json"}: connector.ErrInvalid, {Snapshot: first, AsOf: time.UnixMilli(1000)}: connector.ErrInvalid,
	} {
		_, _, err := m.scan(options, "")
		wantError(t, err, kind, "")
	}
	wantError(t, must(openTable(t.Context(), m.folder(), formats.TimeTravel{Snapshot: first})).CheckWritable(), connector.ErrInvalid, "its past")
}

func TestNoLocationLeadsOutsideTheRoot(t *testing.T) {
	paths := twoCommits(t).table().newReader(t.Context()).files.paths
	for location, want := range map[string]string{
		"/root/t/data/a": "t/data/a", "file:///root/t/data/a": "t/data/a", "file:/root/imported/a": "imported/a",
		"/root/t/../../a": "", "/root/../a": "", "/rootless/a": "", "/a": "", "../a": "", "s3://bucket/t/a": "", "": "",
	} {
		if got, err := paths.resolve(location); got != want || (want == "") != errors.Is(err, connector.ErrOutsideRoot) {
			t.Errorf("%q resolves to %q, %v", location, got, err)
		}
	}
}

func TestACommitKeepsWhatItDoesNotKnow(t *testing.T) {
	m := twoCommits(t)
	m.editMetadata(func(d jsonObject) {
		d["future"] = []byte(`{"big":12345678901234567890123}`)
		for key, known := range map[string]string{"snapshots": `"summary"`, "schemas": `"name"`, "refs": `"type"`} {
			d[key] = bytes.Replace(d[key], []byte(known), []byte(`"unknown-`+key+`":1,`+known), 1)
		}
	})
	m.append(`{"id":2}`)
	must(m.table().Expire(t.Context(), m.target(), time.UnixMilli(1), 1))
	for _, want := range []string{`"future":{"big":12345678901234567890123}`, "unknown-snapshots", "unknown-schemas", "unknown-refs"} {
		if !bytes.Contains(m.files["t/metadata/v5.metadata.json"], []byte(want)) {
			t.Errorf("%s is lost", want)
		}
	}
}

func TestOtherVersionsAreRefused(t *testing.T) {
	m := twoCommits(t)
	m.editMetadata(func(d jsonObject) { d["format-version"] = toJSON(1) })
	_, err := m.table().Compact(t.Context(), m.target())
	wantError(t, err, connector.ErrUnsupported, "version 1")
	m.editMetadata(func(d jsonObject) { d["format-version"] = toJSON(4) })
	_, _, err = m.scan(formats.TimeTravel{}, "")
	wantError(t, err, connector.ErrUnsupported, "version 4")
}

func TestAFileThatIsCutOffOrMissingNeverReadsAsFewerRows(t *testing.T) {
	m := twoCommits(t)
	m.deletePositions(0, 0)
	m.opened.Clear()
	m.want("", "1")
	for _, name := range m.names("t/*/*") {
		if _, needed := m.opened.Load(name); !needed || strings.HasSuffix(name, versionHintName) {
			continue
		}
		whole := m.files[name]
		for size := range whole {
			if m.files[name] = whole[:size]; size%97 != 0 && size < len(whole)-300 {
				continue
			}
			_, _, err := m.scan(formats.TimeTravel{}, "")
			wantError(t, err, connector.ErrParse, name)
		}
		delete(m.files, name)
		if _, _, err := m.scan(formats.TimeTravel{}, ""); err == nil || errors.Is(err, connector.ErrNotFound) {
			t.Errorf("without %s: %v", name, err)
		}
		m.files[name] = whole
	}
}

func TestManifestsAndMetadataFilesStayFew(t *testing.T) {
	m := newFixture(t)
	m.createNumbers(1)
	want := []string{"0"}
	for i := 1; i < 120; i++ {
		m.append(fmt.Sprintf(`{"id":%d}`, i))
		want = append(want, fmt.Sprint(i))
	}
	m.want("", want...)
	manifests := must(m.table().newReader(t.Context()).manifests.list(m.table().snapshot))
	if files := m.names("t/metadata/*.json"); len(manifests) > minManifestsToMerge || len(files) != 101 {
		t.Errorf("there are %d manifests and %d metadata files", len(manifests), len(files))
	}
	must(m.table().Compact(t.Context(), m.target()))
	must(m.table().Expire(t.Context(), m.target(), time.Now().Add(time.Hour), 1))
	if m.want("", want...); len(m.files) != 6 { // Data, a manifest, its list, two versions and the hint.
		t.Errorf("the files are %q", m.names("t/*/*"))
	}
}

func TestExpirySparesTagsAndWhatLiesOutside(t *testing.T) {
	m := twoCommits(t)
	tagged := m.table().snapshot.ID
	m.commit(func(_ *transaction, data []*scanTask) []*manifestEntry {
		m.files["imported.parquet"] = m.files[m.pathOf(data[0].FilePath())]
		return []*manifestEntry{addedCopy(data[0].manifestEntry, func(f *editedFile) { f.location = "/root/imported.parquet" })}
	})
	m.deleteIDs("0", "1")
	m.editMetadata(func(d jsonObject) {
		d["refs"] = toJSON(map[string]snapshotRef{"audit": {SnapshotID: tagged, Type: "tag"}})
	})
	result := must(m.table().Expire(t.Context(), m.target(), time.Now().Add(time.Hour), 0))
	rows, _, err := m.scan(formats.TimeTravel{Snapshot: tagged}, "")
	if arrowtest.EqualRows(t, []string{"0", "1"}, must(rows, err)); len(result.Expired) != 2 || m.files["imported.parquet"] == nil {
		t.Errorf("%+v leaves %q", result, slices.Sorted(maps.Keys(m.files)))
	}
	m.editMetadata(func(d jsonObject) { d["properties"] = toJSON(map[string]string{"gc.enabled": "false"}) })
	_, err = m.table().Expire(t.Context(), m.target(), time.Time{}, 0)
	wantError(t, err, connector.ErrUnsupported, "gc.enabled")
}

func TestAMissingSummaryProvesNothing(t *testing.T) {
	m := twoCommits(t)
	base, lost := m.table(), newFixture(t)
	other := must(base.Edit(t.Context(), lost.target(), formats.Edit{}))
	if err := (Format{}).CheckBasis(t.Context(), m.folder(), other.Basis); err != nil {
		t.Fatal(err)
	}
	ours := m.append(`{"id":2}`)
	want := func(ofOurs, ofOther effects.Status) {
		t.Helper()
		a, b := must(Format{}.FindCommit(t.Context(), m.folder(), "test", ours.Basis)), must(Format{}.FindCommit(t.Context(), m.folder(), "test", other.Basis))
		if a != ofOurs || b != ofOther {
			t.Errorf("got %s and %s, want %s and %s", a, b, ofOurs, ofOther)
		}
		wantError(t, (Format{}).CheckBasis(t.Context(), m.folder(), other.Basis), connector.ErrConflict, "")
	}
	want(effects.Applied, effects.Failed)
	m.append(`{"id":3}`)
	must(m.table().Expire(t.Context(), m.target(), time.Now().Add(time.Hour), 1))
	want(effects.Unknown, effects.Unknown)
}

func TestMetadataThatLacksAKeyLosesNoRows(t *testing.T) {
	for _, key := range []string{"current-snapshot-id", "last-sequence-number"} {
		t.Run(key, func(t *testing.T) {
			m := twoCommits(t)
			m.deleteEqual(0, `{"id":0}`, 1)
			m.editMetadata(func(d jsonObject) { delete(d, key) })
			m.want("", "1")
			m.append(`{"id":0}`)
			m.want("", "1", "0")
		})
	}
}
