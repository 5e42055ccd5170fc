package iceberg

import "strconv"

// The things that a snapshot's summary counts.
const (
	dataFileCount = iota
	deleteFileCount
	byteCount
	rowCount
	positionDeleteCount
	equalityDeleteCount
)

// summaryKeys name each count in a summary.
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

// isOurs tells whether Berth wrote a snapshot.
func (s *snapshot) isOurs() bool {
	summary := s.summary()
	_, hasEffect := summary[EffectKey]
	return hasEffect && summary[engineKey] == engineName
}

func (c *summaryCounts) add(entries []*entry) {
	for _, e := range entries {
		c[dataFileCount+min(e.content, 1)]++
		c[byteCount] += e.size
		c[rowCount+e.content] += e.rows
	}
}

// summarize returns the summary of the snapshot that a revision makes.
// Totals are optional, so it leaves them out if they cannot be counted.
func (d *draft) summarize(r revision) map[string]string {
	before, countErr := d.parentTotals(r.manifests)
	var gained, lost summaryCounts
	gained.add(r.added)
	lost.add(r.removed)
	d.result.Added, d.result.Removed = int(gained[dataFileCount]), int(lost[dataFileCount])

	summary := map[string]string{"operation": r.operation, EffectKey: d.Effect, engineKey: engineName}
	for i, keys := range summaryKeys {
		if gained[i] > 0 {
			summary[keys.added] = strconv.FormatInt(gained[i], 10)
		}
		if lost[i] > 0 {
			summary[keys.removed] = strconv.FormatInt(lost[i], 10)
		}
		if total := before[i] + gained[i] - lost[i]; countErr == nil && total >= 0 {
			summary[keys.total] = strconv.FormatInt(total, 10)
		}
	}
	return summary
}

// parentTotals returns the totals of the current snapshot, which has the given manifests.
//
// A manifest list counts files and rows, but neither bytes nor the two kinds of deletes apart.
// So the summary is used if it agrees with all that the list counts, and otherwise the manifests are read.
func (d *draft) parentTotals(list []*manifest) (summaryCounts, error) {
	if claimed, complete := totalsOf(d.snapshot.summary()); complete && claimed.agreeWith(list) {
		return claimed, nil
	}
	var counted summaryCounts
	err := d.eachManifest(list, func(_ *manifest, entries []*entry) { counted.add(entries) })
	return counted, err
}

// totalsOf returns the totals of a summary, with 0 for one that is missing, and whether all are there.
func totalsOf(summary map[string]string) (totals summaryCounts, complete bool) {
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

// byContent returns the files and rows of data, and those of deletes.
func (c *summaryCounts) byContent() contentCounts {
	return contentCounts{{c[dataFileCount], c[rowCount]}, {c[deleteFileCount], c[positionDeleteCount] + c[equalityDeleteCount]}}
}

func (c *summaryCounts) agreeWith(list []*manifest) bool {
	rest := c.byContent()
	uncounted := rest.subtractListed(list)
	return uncounted == nil && rest == contentCounts{}
}

// inheritsTotals tells whether a snapshot's counts of files are its parent's, plus what it added, less what it removed.
func (s *snapshot) inheritsTotals(parent *snapshot) bool {
	summary := s.summary()
	after, _ := totalsOf(summary)
	before, _ := totalsOf(parent.summary())
	for _, i := range []int{dataFileCount, deleteFileCount} {
		gained, _ := strconv.ParseInt(summary[summaryKeys[i].added], 10, 64) // A count of 0 is left out.
		lost, _ := strconv.ParseInt(summary[summaryKeys[i].removed], 10, 64)
		if after[i] != before[i]+gained-lost {
			return false
		}
	}
	return true
}
