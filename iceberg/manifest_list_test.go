package iceberg

import (
	"bytes"
	"maps"
	"testing"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// rewriteManifestList writes the current manifest list again, with the manifests that change returns.
func (m *fixture) rewriteManifestList(change func([]ice.ManifestFile) []ice.ManifestFile) (name string) {
	to := m.target()
	tx := must(newTransaction(m.Context(), m.table(), to))
	current := tx.base.snapshot
	writer := &manifestWriter{stager: tx.stager, snapshot: current}
	written := must(writer.writeList(change(must(tx.reader.manifests.list(current)))))
	name = m.pathOf(current.ManifestList)
	m.files[name] = to.Stage.(fixtureStage).files[m.pathOf(written)].Bytes()
	return name
}

// alterSnapshot changes the current snapshot in the metadata.
func (m *fixture) alterSnapshot(change func(*snapshot)) {
	t := m.table()
	change(t.snapshot)
	m.editMetadata(func(d jsonObject) { d["snapshots"] = toJSON(t.meta.snapshots) })
}

func (m *fixture) setTotals(totals map[string]string) {
	m.alterSnapshot(func(s *snapshot) {
		summary := s.summary()
		maps.Copy(summary, totals)
		s.Summary = toJSON(summary)
	})
}

// A list that is cut after a block is a sound Avro file with fewer records.
func TestAListThatLacksAManifestIsRefused(t *testing.T) {
	for lost := range 4 { // Of equality deletes, of position deletes, and two of data.
		m := twoCommits(t)
		m.deletePositions(0, 0)
		m.deleteEqual(0, `{"id":7}`, 1)
		m.want("", "1")
		name := m.rewriteManifestList(func(list []ice.ManifestFile) []ice.ManifestFile { return append(list[:lost], list[lost+1:]...) })
		_, _, scanErr := m.scan(formats.TimeTravel{}, "id = 1")
		_, editErr := m.table().Edit(t.Context(), m.target(), formats.Edit{})
		_, compactErr := m.table().Compact(t.Context(), m.target())
		_, expireErr := m.table().Expire(t.Context(), m.target(), time.Now().Add(time.Hour), 1)
		for _, err := range []error{scanErr, editErr, compactErr, expireErr} {
			wantError(t, err, connector.ErrParse, name)
		}
	}
}

func TestAManifestWithNoCountsThatIsCutOffIsRefused(t *testing.T) {
	m := twoCommits(t)
	list := m.plan().manifests
	m.alterSnapshot(func(s *snapshot) { s.ManifestList, s.Manifests = "", []string{list[0].FilePath(), list[1].FilePath()} })
	m.want("", "0", "1")

	name := m.pathOf(list[0].FilePath())
	whole := m.files[name]
	marker := whole[len(whole)-16:]
	m.files[name] = whole[:bytes.Index(whole, marker)+len(marker)]
	_, _, err := m.scan(formats.TimeTravel{}, "")
	wantError(t, err, connector.ErrParse, "1 more data files")

	uncounted := ice.NewManifestFile(1, list[0].FilePath(), list[0].Length(), 0, 0).AddedFiles(-1).Build()
	_, err = m.table().newReader(t.Context()).manifests.liveEntries(uncounted)
	wantError(t, err, connector.ErrParse, "bytes, and its manifest list says")
}

func TestTotalsThatNoCutExplainsArePassedOver(t *testing.T) {
	for _, totals := range []map[string]string{
		{"total-data-files": "1", "total-records": "1"},
		{"total-data-files": "9"},
		{"total-records": "9", "total-position-deletes": "9"},
		{"total-data-files": "", "total-records": "many"},
	} {
		m := twoCommits(t)
		m.setTotals(totals)
		m.want("", "0", "1")
	}
}

func TestAShortfallThatTheParentHasIsNoCut(t *testing.T) {
	m := twoCommits(t)
	m.editMetadata(func(d jsonObject) {
		all := m.table().meta.snapshots
		all[0].Summary = toJSON(map[string]string{"total-data-files": "2", "total-records": "6"})
		d["snapshots"] = toJSON(all)
	})
	m.setTotals(map[string]string{"total-data-files": "3", "total-records": "7"})
	m.append(`{"id":2}`)
	m.want("", "0", "1", "2")
	name := m.rewriteManifestList(func(list []ice.ManifestFile) []ice.ManifestFile { return list[:2] })
	_, _, err := m.scan(formats.TimeTravel{}, "")
	wantError(t, err, connector.ErrParse, name)
}
