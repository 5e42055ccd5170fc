package iceberg

import (
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

// list returns the manifests of a snapshot, or none if the snapshot is nil.
//
// Avro does not mark the end of a file, so only the totals in the snapshot's summary can show that
// a manifest list was cut off after a block. Berth's totals are exact, so a list that falls short
// of them is an error. Other writers keep running totals, which can drift, so there it is a note.
func (r *manifestReader) list(s *snapshot) ([]ice.ManifestFile, error) {
	if s == nil {
		return nil, nil
	}
	list, err := r.readList(s)
	if err != nil || list.shortfall == (contentCounts{}) {
		return list.manifests, err
	}
	dataFiles, deleteFiles := list.shortfall.data.files, list.shortfall.deletes.files
	if !r.totalsMayHaveDrifted(s, list) {
		return nil, errDamaged(list.name, "it or a manifest is cut off, or the summary of snapshot %d is wrong: that counts %d more data files and %d more delete files",
			s.ID, dataFiles, deleteFiles)
	}
	r.notes.addf("the totals in the summary of snapshot %d count %d more data files and %d more delete files than %s; "+
		"another writer's totals can drift, so the manifest list is followed, but if it was copied only in part then rows are missing or wrong",
		s.ID, dataFiles, deleteFiles, list.name)
	return list.manifests, nil
}

// forEachList reads the manifest lists of snapshots on all cores, and calls visit with each, in order.
func (r *manifestReader) forEachList(snapshots []*snapshot, visit func(*snapshot, []ice.ManifestFile) error) error {
	return parallel.InOrder(r.files.ctx, snapshots, r.list, visit, nil)
}

type manifestList struct {
	name      string // of the file that lists the manifests
	manifests []ice.ManifestFile
	shortfall contentCounts // what the snapshot's summary counts and the manifests lack
}

func (r *manifestReader) readList(s *snapshot) (list manifestList, err error) {
	switch {
	case s.EncryptionKeyID != "":
		return list, errEncrypted(r.files.folder)
	case s.ManifestList != "":
		file, err := r.readAvro(s.ManifestList, 0)
		if err != nil {
			return list, err
		}
		list.name = file.name
		if list.manifests, err = decodeManifestList(file); err != nil {
			return list, errDamaged(file.name, "%v", err)
		}
	case s.Manifests != nil:
		list.name = r.meta.path
		for _, location := range s.Manifests {
			const unknown = -1
			m := ice.NewManifestFile(1, location, 0, unknownSpecID, s.ID).AddedFiles(unknown).ExistingFiles(unknown).DeletedFiles(unknown)
			list.manifests = append(list.manifests, m.Build())
		}
	default:
		return list, r.meta.errDamaged("snapshot %d names no manifests", s.ID)
	}
	list.shortfall, err = r.shortfall(list.manifests, s.summary())
	return list, err
}

// shortfall returns what the manifests lack of the totals in a summary. It reports only what a
// truncated list would cause: too few files and, if the summary counts rows, too few rows as well.
func (r *manifestReader) shortfall(manifests []ice.ManifestFile, summary map[string]string) (_ contentCounts, err error) {
	totals, _ := parseTotals(summary) // Each total is optional.
	claimed := totals.byContent()
	listed, uncounted := countListed(manifests)
	if uncounted != nil && claimed != (contentCounts{}) {
		err = r.forEach(uncounted, func(m ice.ManifestFile, entries []*manifestEntry) {
			for _, e := range entries {
				listed.add(m, 1, e.Count())
			}
		})
	}
	missing := func(claimed, listed fileCounts) fileCounts {
		if claimed.files <= listed.files || claimed.rows > 0 && claimed.rows <= listed.rows {
			return fileCounts{}
		}
		return fileCounts{files: claimed.files - listed.files, rows: claimed.rows - listed.rows}
	}
	return contentCounts{data: missing(claimed.data, listed.data), deletes: missing(claimed.deletes, listed.deletes)}, err
}

// totalsMayHaveDrifted reports whether something other than truncation can explain a list's shortfall.
func (r *manifestReader) totalsMayHaveDrifted(s *snapshot, list manifestList) bool {
	isEmpty := len(list.manifests) == 0
	if !s.isFromBerth() {
		// The count of added files is not a running total. If there are any, the list had a manifest.
		addedFiles := s.summary()[summaryKeys[dataFileCount].added]
		return !isEmpty || addedFiles == "" || addedFiles == "0"
	}
	// Earlier versions of Berth built on their parent's totals, including any drift in them.
	if s.ParentID == nil || isEmpty {
		return false
	}
	parent := r.meta.snapshotByID(*s.ParentID)
	if parent == nil || !s.buildsOnTotalsOf(parent) {
		return false
	}
	parentList, err := r.readList(parent)
	return err == nil && parentList.shortfall == list.shortfall
}

type fileCounts struct{ files, rows int64 }

// contentCounts counts live files and their rows, for each kind of manifest.
type contentCounts struct{ data, deletes fileCounts }

func (c *contentCounts) add(m ice.ManifestFile, files, rows int64) {
	counts := &c.deletes
	if isDataManifest(m) {
		counts = &c.data
	}
	counts.files += files
	counts.rows += rows
}

// countListed adds up the counts in a manifest list. It also returns the manifests that have none.
func countListed(manifests []ice.ManifestFile) (counts contentCounts, uncounted []ice.ManifestFile) {
	for _, m := range manifests {
		if hasCounts(m) {
			counts.add(m, liveFiles(m), m.ExistingRows()+m.AddedRows())
		} else {
			uncounted = append(uncounted, m)
		}
	}
	return counts, uncounted
}
