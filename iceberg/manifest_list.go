package iceberg

import (
	"fmt"

	"github.com/berthdata/berth/iceberg/internal/avro"
)

// manifests returns those of a snapshot, which may be nil.
//
// Avro does not mark the end of a file, so only the totals in the snapshot's summary show that
// the list was cut after a block. Berth's totals are exact, so a list that falls short of them
// is an error. Other writers keep running totals, which drift, so there it is a note.
func (f *fetcher) manifests(s *snapshot) ([]*manifest, error) {
	if s == nil {
		return nil, nil
	}
	l, err := f.readList(s)
	if err != nil || l.missing == (contentCounts{}) {
		return l.manifests, err
	}
	if !f.totalsMayHaveDrifted(s, l) {
		return nil, damaged(l.name, "it or a manifest is cut off, or the summary of snapshot %d is wrong: that counts %d more data files and %d more delete files",
			s.ID, l.missing[0].files, l.missing[1].files)
	}
	f.note(fmt.Sprintf("the totals in the summary of snapshot %d count %d more data files and %d more delete files than %s; "+
		"another writer's totals can drift, so the manifest list is followed, but if it was copied only in part then rows are missing or wrong",
		s.ID, l.missing[0].files, l.missing[1].files, l.name))
	return l.manifests, nil
}

// totalsMayHaveDrifted tells whether something other than a cut explains what a list lacks.
func (f *fetcher) totalsMayHaveDrifted(s *snapshot, l manifestList) bool {
	if !s.isOurs() {
		// The count of added files is no running total, and proves that the list had a manifest.
		addedFiles := s.summary()[summaryKeys[dataFileCount].added]
		return l.manifests != nil || addedFiles == "" || addedFiles == "0"
	}
	// Earlier versions of Berth took over their parent's totals, with any drift in them.
	if s.Parent == nil || l.manifests == nil {
		return false
	}
	parent := f.meta.snapshot(*s.Parent)
	if parent == nil || !s.inheritsTotals(parent) {
		return false
	}
	parentList, err := f.readList(parent)
	return err == nil && parentList.missing == l.missing
}

type manifestList struct {
	name      string
	manifests []*manifest
	missing   contentCounts // what the summary counts and the manifests lack
}

// contentCounts are the files and rows of data, and then those of deletes.
type contentCounts [2]struct{ files, rows int64 }

func (c *contentCounts) subtract(m *manifest, files, rows int64) {
	kind := &c[0]
	if m.content != dataContent {
		kind = &c[1]
	}
	kind.files, kind.rows = kind.files-files, kind.rows-rows
}

// subtractListed subtracts what a list says of its manifests, and returns those for which it has no counts.
func (c *contentCounts) subtractListed(list []*manifest) (uncounted []*manifest) {
	for _, m := range list {
		if m.isCounted() {
			c.subtract(m, m.live(), m.rows[existing]+m.rows[added])
		} else {
			uncounted = append(uncounted, m)
		}
	}
	return uncounted
}

func (f *fetcher) readList(s *snapshot) (l manifestList, err error) {
	switch {
	case s.Key != "":
		err = f.errEncrypted()
	case s.ManifestList != "":
		l.name, _, err = f.readAvro(s.ManifestList, 0, func(v avro.Value) { l.manifests = append(l.manifests, decodeManifest(v)) })
	case s.Manifests == nil:
		err = f.badMetadata("snapshot %d names no manifests", s.ID)
	default:
		l.name = f.metadataPath(f.file.name)
		for _, location := range s.Manifests {
			l.manifests = append(l.manifests, &manifest{location: location, spec: -1, snapshot: s.ID})
		}
	}
	if err == nil {
		l.missing, err = f.shortfallOf(l.manifests, s.summary())
	}
	return l, err
}

// shortfallOf counts only what a cut would leave: too few files and, if the summary tells, too few rows.
func (f *fetcher) shortfallOf(list []*manifest, summary map[string]string) (missing contentCounts, err error) {
	totals, _ := totalsOf(summary) // Each is optional.
	claimed := totals.byContent()
	missing = claimed
	if uncounted := missing.subtractListed(list); uncounted != nil && claimed != (contentCounts{}) {
		err = f.eachManifest(uncounted, func(m *manifest, entries []*entry) {
			for _, e := range entries {
				missing.subtract(m, 1, e.rows)
			}
		})
	}
	for i, kind := range missing {
		if kind.files <= 0 || kind.rows <= 0 && claimed[i].rows > 0 {
			missing[i].files, missing[i].rows = 0, 0
		}
	}
	return missing, err
}
