package iceberg

import (
	"bytes"
	"maps"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// relist writes the current manifest list again, with the manifests that change returns.
func (m *fixture) relist(change func([]*manifest) []*manifest) (name string) {
	to := m.target()
	d := must(m.table().draft(m.Context(), to))
	written := must(d.writeManifestList(d.snapshot, change(must(d.manifests(d.snapshot)))))
	name = must(d.resolve(d.snapshot.ManifestList))
	m.files[name] = to.Stage.(fixtureStage).files[must(d.resolve(written))].Bytes()
	return name
}

// alterSnapshot changes the current snapshot in the metadata.
func (m *fixture) alterSnapshot(change func(*snapshot)) {
	t := m.table()
	change(t.snapshot)
	m.alter(func(d document) { d["snapshots"] = jsonOf(t.meta.snapshots) })
}

func (m *fixture) claim(totals map[string]string) {
	m.alterSnapshot(func(s *snapshot) {
		summary := s.summary()
		maps.Copy(summary, totals)
		s.Summary = jsonOf(summary)
	})
}

// A list that is cut after a block is a sound Avro file with fewer records.
func TestAListThatLacksAManifestIsRefused(t *testing.T) {
	for lost := range 4 { // Of equality deletes, of position deletes, and two of data.
		m := twoCommits(t)
		m.deletePositions(0, 0)
		m.deleteEqual(0, `{"id":7}`, 1)
		m.want("", "1")
		name := m.relist(func(list []*manifest) []*manifest { return append(list[:lost], list[lost+1:]...) })
		_, _, scanErr := m.scan(Options{}, "id = 1")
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
	f := m.table().fetcher(t.Context())
	list := must(f.manifests(f.snapshot))
	m.alterSnapshot(func(s *snapshot) { s.ManifestList, s.Manifests = "", []string{list[0].location, list[1].location} })
	m.want("", "0", "1")

	name := must(f.resolve(list[0].location))
	whole := m.files[name]
	marker := whole[len(whole)-16:]
	m.files[name] = whole[:bytes.Index(whole, marker)+len(marker)]
	_, _, err := m.scan(Options{}, "")
	wantError(t, err, connector.ErrParse, "1 more data files")

	list[0].counted = 0
	_, err = f.entries(list[0])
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
		m.claim(totals)
		m.want("", "0", "1")
	}
}

func TestAShortfallThatTheParentHasIsNoCut(t *testing.T) {
	m := twoCommits(t)
	m.alter(func(d document) {
		all := m.table().meta.snapshots
		all[0].Summary = jsonOf(map[string]string{"total-data-files": "2", "total-records": "6"})
		d["snapshots"] = jsonOf(all)
	})
	m.claim(map[string]string{"total-data-files": "3", "total-records": "7"})
	m.append(`{"id":2}`)
	m.want("", "0", "1", "2")
	name := m.relist(func(list []*manifest) []*manifest { return list[:2] })
	_, _, err := m.scan(Options{}, "")
	wantError(t, err, connector.ErrParse, name)
}
