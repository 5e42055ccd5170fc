package iceberg

import (
	"strconv"

	"github.com/berthdata/berth/iceberg/internal/avro"
)

// manifests returns those of a snapshot, which may be nil. Avro does not mark the
// end of a file, so only the snapshot's totals show that one was cut after a block.
func (f *fetcher) manifests(s *snapshot) ([]*manifest, error) {
	if s == nil {
		return nil, nil
	}
	l, err := f.readList(s)
	if err != nil || l.missing == (shortfall{}) {
		return l.manifests, err
	}
	// Writers reckon totals from the parent's, so one that has gone wrong stays as wrong.
	if s.Parent != nil && f.meta.snapshot(*s.Parent) != nil && l.manifests != nil {
		if parent, err := f.readList(f.meta.snapshot(*s.Parent)); err == nil && parent.missing == l.missing {
			return l.manifests, nil
		}
	}
	return nil, damaged(l.name, "it or a manifest is cut off, or the summary of snapshot %d is wrong: that counts %d more data files and %d more delete files",
		s.ID, l.missing[0].files, l.missing[1].files)
}

type manifestList struct {
	name      string
	manifests []*manifest
	missing   shortfall
}

// A shortfall is what a summary counts and the manifests lack: of data, and of deletes.
type shortfall [2]struct{ files, rows int64 }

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
func (f *fetcher) shortfallOf(list []*manifest, summary map[string]string) (missing shortfall, err error) {
	total := func(key string) int64 {
		n, _ := strconv.ParseInt(summary[key], 10, 64) // A total is optional.
		return n
	}
	missing[0].files, missing[0].rows = total("total-data-files"), total("total-records")
	missing[1].files, missing[1].rows = total("total-delete-files"), total("total-position-deletes")+total("total-equality-deletes")
	claimed := missing
	take := func(m *manifest, files, rows int64) {
		kind := &missing[0]
		if m.content != dataContent {
			kind = &missing[1]
		}
		kind.files, kind.rows = kind.files-files, kind.rows-rows
	}
	var uncounted []*manifest
	for _, m := range list {
		if m.isCounted() {
			take(m, m.live(), m.rows[existing]+m.rows[added])
		} else {
			uncounted = append(uncounted, m)
		}
	}
	if uncounted != nil && claimed != (shortfall{}) {
		err = f.eachManifest(uncounted, func(m *manifest, entries []*entry) {
			for _, e := range entries {
				take(m, 1, e.rows)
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
