package iceberg

import (
	"strconv"

	ice "github.com/apache/iceberg-go"
)

// The things that a snapshot's summary counts.
const (
	dataFileCount = iota
	deleteFileCount
	byteCount
	rowCount
	positionDeleteCount
	equalityDeleteCount
)

// summaryKeys has the keys of each count in a summary.
var summaryKeys = [...]struct{ added, removed, total string }{
	dataFileCount:       {"added-data-files", "deleted-data-files", "total-data-files"},
	deleteFileCount:     {"added-delete-files", "removed-delete-files", "total-delete-files"},
	byteCount:           {"added-files-size", "removed-files-size", "total-files-size"},
	rowCount:            {"added-records", "deleted-records", "total-records"},
	positionDeleteCount: {"added-position-deletes", "removed-position-deletes", "total-position-deletes"},
	equalityDeleteCount: {"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes"},
}

// summaryCounts has one number for each of summaryKeys.
type summaryCounts [len(summaryKeys)]int64

const engineKey, engineName = "engine-name", "berth"

func (s *snapshot) isFromBerth() bool {
	summary := s.summary()
	_, hasEffect := summary[EffectKey]
	return hasEffect && summary[engineKey] == engineName
}

func countEntries(entries []*manifestEntry) (counts summaryCounts) {
	counts.add(entries)
	return counts
}

func (c *summaryCounts) add(entries []*manifestEntry) {
	for _, e := range entries {
		c[byteCount] += e.FileSizeBytes()
		switch e.ContentType() {
		case ice.EntryContentData:
			c[dataFileCount]++
			c[rowCount] += e.Count()
		case ice.EntryContentPosDeletes:
			c[deleteFileCount]++
			c[positionDeleteCount] += e.Count()
		case ice.EntryContentEqDeletes:
			c[deleteFileCount]++
			c[equalityDeleteCount] += e.Count()
		}
	}
}

// byContent returns the counts in the form in which a manifest list has them.
func (c *summaryCounts) byContent() contentCounts {
	return contentCounts{
		data:    fileCounts{files: c[dataFileCount], rows: c[rowCount]},
		deletes: fileCounts{files: c[deleteFileCount], rows: c[positionDeleteCount] + c[equalityDeleteCount]},
	}
}

// parseTotals returns the totals of a summary, with 0 for each that is missing, and whether it has them all.
func parseTotals(summary map[string]string) (totals summaryCounts, complete bool) {
	complete = true
	for i, keys := range summaryKeys {
		if n, err := strconv.ParseInt(summary[keys.total], 10, 64); err == nil && n >= 0 {
			totals[i] = n
		} else {
			complete = false
		}
	}
	return totals, complete
}

// summary returns the summary of the new snapshot. Totals are optional, so it leaves them out if
// those of the parent cannot be counted.
func (p snapshotProducer) summary(parent *snapshot, effect string) map[string]string {
	before, countErr := p.parentTotals(parent)
	added, removed := countEntries(p.update.added), countEntries(p.update.removed)
	summary := map[string]string{"operation": p.update.operation, EffectKey: effect, engineKey: engineName}
	for i, keys := range summaryKeys {
		if added[i] > 0 {
			summary[keys.added] = strconv.FormatInt(added[i], 10)
		}
		if removed[i] > 0 {
			summary[keys.removed] = strconv.FormatInt(removed[i], 10)
		}
		if total := before[i] + added[i] - removed[i]; countErr == nil && total >= 0 {
			summary[keys.total] = strconv.FormatInt(total, 10)
		}
	}
	return summary
}

// parentTotals returns the true totals of the parent snapshot.
//
// A manifest list counts files and rows, but not bytes, and not the two kinds of deletes separately.
// So the parent's summary is trusted if it agrees with the list, and otherwise the manifests are read.
func (p snapshotProducer) parentTotals(parent *snapshot) (summaryCounts, error) {
	claimed, complete := parseTotals(parent.summary())
	listed, uncounted := countListed(p.update.parentManifests)
	if complete && uncounted == nil && claimed.byContent() == listed {
		return claimed, nil
	}
	var counted summaryCounts
	err := p.reader.forEach(p.update.parentManifests, func(_ ice.ManifestFile, entries []*manifestEntry) { counted.add(entries) })
	return counted, err
}

// buildsOnTotalsOf reports whether a snapshot's totals of files are its parent's, plus what it
// added and minus what it removed.
func (s *snapshot) buildsOnTotalsOf(parent *snapshot) bool {
	summary := s.summary()
	after, _ := parseTotals(summary)
	before, _ := parseTotals(parent.summary())
	for _, i := range []int{dataFileCount, deleteFileCount} {
		added, _ := strconv.ParseInt(summary[summaryKeys[i].added], 10, 64) // A count of 0 is left out.
		removed, _ := strconv.ParseInt(summary[summaryKeys[i].removed], 10, 64)
		if after[i] != before[i]+added-removed {
			return false
		}
	}
	return true
}
