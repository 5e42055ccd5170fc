package iceberg

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/erasuretest"
)

const secret = "zz-secret"

// deepStore lists a whole folder, which the glob matching of a fixture cannot.
type deepStore struct{ *fixture }

func (s deepStore) List(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	folder, deep := strings.CutSuffix(glob, "**")
	if !deep {
		return s.fixture.List(ctx, glob)
	}
	return func(yield func(connector.Entry, error) bool) {
		for _, name := range slices.Sorted(maps.Keys(s.files)) {
			if strings.HasPrefix(name, folder) && !yield(connector.Entry{Path: name}, nil) {
				return
			}
		}
	}
}

// newSecretFixture has the columns id and email, in two files. The first has the secret.
func newSecretFixture(t *testing.T) *fixture {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long", "email", "string"), `{"id":1,"email":"`+secret+`"},{"id":2,"email":"bo"}`))
	m.append(`{"id":3,"email":"cy"}`)
	return m
}

// purgeSecret purges the rows whose second column has the secret.
func (m *fixture) purgeSecret() (formats.CommitResult, error) {
	find := func(batch arrow.RecordBatch) (rows []int32) {
		for row, cell := range arrowtest.Cells(batch.Column(0)) {
			if strings.Contains(cell, secret) {
				rows = append(rows, int32(row))
			}
		}
		return rows
	}
	folder := m.folder()
	folder.Store = deepStore{m}
	edit := formats.Edit{
		Request: formats.Request{Fields: []int{1}, Allocator: pool.Allocator},
		Match:   func(batch arrow.RecordBatch) (formats.Change, error) { return formats.Change{Rows: find(batch)}, nil },
	}
	return must(openTable(m.Context(), folder, formats.TimeTravel{})).Purge(m.Context(), m.target(), edit, func(batch arrow.RecordBatch) (bool, error) {
		return find(batch) != nil, nil
	})
}

func (m *fixture) wantNoSecret() {
	m.Helper()
	for name, content := range m.files {
		if erasuretest.Holds(content, secret) {
			m.Errorf("%s has the value", name)
		}
	}
}

func (m *fixture) tagCurrentSnapshot() {
	id := m.table().snapshot.ID
	m.editMetadata(func(d jsonObject) {
		d["refs"] = fmt.Appendf(nil, `{"main":{"type":"branch","snapshot-id":%d},"audit":{"type":"tag","snapshot-id":%[1]d}}`, id)
	})
}

// hiddenSecrets are the ways in which another engine takes the secret out of the current rows.
var hiddenSecrets = map[string]func(*fixture){
	"position delete": func(m *fixture) { m.deletePositions(0, 0) },
	"equality delete": func(m *fixture) { m.deleteEqual(0, `{"email":"`+secret+`"}`, 2) },
	"equality delete that outlives its data file": func(m *fixture) {
		m.deleteEqual(0, `{"email":"`+secret+`"}`, 2)
		m.deleteIDs("2")
		m.append(`{"id":2,"email":"bo"}`)
	},
	"column dropped and added again": func(m *fixture) {
		m.evolve(`{"id":1,"name":"id","type":"long"},{"id":9,"name":"email","type":"string"}`)
	},
}

func TestPurgeErasesRowsThatNoScanShows(t *testing.T) {
	for name, hide := range hiddenSecrets {
		t.Run(name, func(t *testing.T) {
			m := newSecretFixture(t)
			hide(m)
			want, _, err := m.scan(formats.TimeTravel{}, "")
			slices.Sort(must(want, err))
			must(m.purgeSecret())
			m.wantNoSecret()
			got, _, err := m.scan(formats.TimeTravel{}, "")
			slices.Sort(must(got, err))
			arrowtest.EqualRows(t, want, got)
		})
	}
}

func TestPurgeFindsRowsThatNoScanOfATagShows(t *testing.T) {
	for name, hide := range hiddenSecrets {
		t.Run(name, func(t *testing.T) {
			m := newSecretFixture(t)
			hide(m)
			m.tagCurrentSnapshot()
			if _, err := m.purgeSecret(); !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), `tag "audit" holds`) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestPurgeRemovesStatisticsAndEarlierMetadata(t *testing.T) {
	m := newSecretFixture(t)
	id := m.table().snapshot.ID
	m.files["t/statistics/partitions.bin"] = []byte(secret)
	m.editMetadata(func(d jsonObject) {
		d["partition-statistics"] = fmt.Appendf(nil, `[{"snapshot-id":%d,"statistics-path":"/root/t/statistics/partitions.bin"}]`, id)
		d["properties"] = []byte(`{}`)
	})
	must(m.purgeSecret())
	m.wantNoSecret()
	if files := m.names("t/metadata/*.json"); len(files) != 1 || m.table().meta.raw["partition-statistics"] != nil {
		t.Errorf("the metadata files are %q, and the last is %s", files, m.table().meta.raw.encode())
	}
}

func TestPurgeRefusesRowsInAFileOutsideTheTable(t *testing.T) {
	m := newSecretFixture(t)
	m.commit(func(_ *transaction, data []*scanTask) []*manifestEntry {
		m.files["imports/a.parquet"] = m.files[m.pathOf(data[0].FilePath())]
		return []*manifestEntry{addedCopy(data[0].manifestEntry, func(f *editedFile) { f.location = "/root/imports/a.parquet" })}
	})
	if _, err := m.purgeSecret(); !errors.Is(err, connector.ErrUnsupported) || !strings.Contains(err.Error(), "imports/a.parquet holds the rows") {
		t.Fatalf("got %v", err)
	}
	// This is what the refusal advises.
	m.deleteIDs("1")
	delete(m.files, "imports/a.parquet")
	must(m.purgeSecret())
	m.wantNoSecret()
}
