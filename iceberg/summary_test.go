package iceberg

import (
	"maps"
	"strings"
	"testing"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// attributeToAnotherWriter makes the current snapshot one of another writer, with some keys of its summary changed.
func (m *fixture) attributeToAnotherWriter(changed map[string]string) {
	m.alterSnapshot(func(s *snapshot) {
		summary := s.summary()
		delete(summary, EffectKey)
		delete(summary, "engine-name")
		maps.Copy(summary, changed)
		s.Summary = toJSON(summary)
	})
}

// notes returns those of a read of the whole table.
func (m *fixture) notes() string {
	m.Helper()
	reader, err := formats.Read(m.Context(), m.table(), connector.Scan{}, connector.RunOptions{}, connector.Origin{})
	if err == nil {
		_, err = arrowtest.Rows(reader)
	}
	if err != nil {
		m.Fatal(err)
	}
	return strings.Join(reader.Notes(), "\n")
}

func (m *fixture) totals() map[string]string {
	totals := m.table().snapshot.summary()
	maps.DeleteFunc(totals, func(key, _ string) bool { return !strings.HasPrefix(key, "total-") })
	return totals
}

func TestAnotherWritersDriftedTotalsAreReadWithANote(t *testing.T) {
	for _, totals := range []map[string]string{
		{"total-data-files": "3", "total-records": "3"},
		{"total-data-files": "9", "total-records": ""},
		{"total-delete-files": "2", "total-position-deletes": "5"},
	} {
		m := twoCommits(t)
		m.attributeToAnotherWriter(totals)
		m.want("", "0", "1")
		if notes := m.notes(); !strings.Contains(notes, "totals") {
			t.Errorf("%v: the notes are %q", totals, notes)
		}
		m.append(`{"id":2}`)
		if notes := m.notes(); notes != "" {
			t.Errorf("%v: after an append the notes are %q", totals, notes)
		}
	}
}

func TestOurTotalsDoNotInheritDrift(t *testing.T) {
	for _, wrong := range []string{"0", "77", "", "-1"} {
		m := twoCommits(t)
		m.deletePositions(0, 0)
		m.deleteEqual(0, `{"id":7},{"id":8}`, 1)
		want, drifted := m.totals(), map[string]string{}
		for key := range want {
			drifted[key] = wrong
		}
		m.attributeToAnotherWriter(drifted)
		must(m.table().Edit(t.Context(), m.target(), formats.Edit{}))
		if got := m.totals(); !maps.Equal(got, want) || len(got) != 6 {
			t.Errorf("after totals of %q: got %v, want %v", wrong, got, want)
		}
	}
}

func TestOurSnapshotStaysStrictAfterADriftedParent(t *testing.T) {
	m := twoCommits(t)
	m.attributeToAnotherWriter(map[string]string{"total-data-files": "3", "total-records": "3"})
	m.append(`{"id":2}`)
	name := m.rewriteManifestList(func(list []ice.ManifestFile) []ice.ManifestFile { return list[:2] }) // It now lacks just what its parent seems to.
	_, _, err := m.scan(formats.TimeTravel{}, "")
	wantError(t, err, connector.ErrParse, name)
}

func TestAnotherWritersEmptiedListIsStillRefused(t *testing.T) {
	m := twoCommits(t)
	name := m.rewriteManifestList(func([]ice.ManifestFile) []ice.ManifestFile { return nil })
	m.attributeToAnotherWriter(nil)
	_, _, err := m.scan(formats.TimeTravel{}, "")
	wantError(t, err, connector.ErrParse, name)
}
