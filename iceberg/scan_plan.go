package iceberg

import (
	"cmp"
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/formats"
)

// A scanTask is a data file with the deletes that apply to it.
type scanTask struct {
	*manifestEntry
	positionDeletes []*positionDeleteFile
	equalityDeletes []*equalityDeleteSet
}

func (t *scanTask) hasDeletes() bool { return len(t.positionDeletes)+len(t.equalityDeletes) > 0 }

func entriesOf(tasks []*scanTask) (entries []*manifestEntry) {
	for _, t := range tasks {
		entries = append(entries, t.manifestEntry)
	}
	return entries
}

// A scanPlan is the files that a request has to read.
type scanPlan struct {
	manifests    []ice.ManifestFile // all of the snapshot's, including the skipped ones
	tasks        []*scanTask        // the oldest commit first
	deleteFiles  []*manifestEntry
	skippedFiles int64 // data files
}

// A scanPlanner finds the files of one snapshot that may have the rows of a request.
type scanPlanner struct {
	manifests *manifestReader
	data      *dataReader // loads the delete files when they are first needed

	meta     *tableMetadata
	snapshot *snapshot
	columns  []field
	buckets  bucketPruner
}

// planAll returns every file of the snapshot.
func (p *scanPlanner) planAll() (*scanPlan, error) { return p.plan(formats.Request{}) }

func (p *scanPlanner) plan(req formats.Request) (*scanPlan, error) {
	manifests, err := p.manifests.list(p.snapshot)
	if err != nil {
		return nil, err
	}
	plan := &scanPlan{manifests: manifests}
	listed, _ := countListed(manifests)
	totalFiles := listed.data.files

	var dataFiles []*manifestEntry
	err = p.manifests.forEach(p.manifestsToRead(manifests, req), func(m ice.ManifestFile, entries []*manifestEntry) {
		if !isDataManifest(m) {
			plan.deleteFiles = append(plan.deleteFiles, entries...)
			return
		}
		if !hasCounts(m) {
			totalFiles += int64(len(entries))
		}
		dataFiles = append(dataFiles, p.buckets.prune(pruneFiles(entries, p.columns, req))...)
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(dataFiles, func(a, b *manifestEntry) int { return cmp.Compare(a.sequenceNumber, b.sequenceNumber) })
	plan.skippedFiles = totalFiles - int64(len(dataFiles))

	positionDeletes := indexPositionDeletes(p.data, plan.deleteFiles)
	equalityDeletes := indexEqualityDeletes(p.data, p.meta, plan.deleteFiles)
	for _, e := range dataFiles {
		task := &scanTask{manifestEntry: e}
		if plan.deleteFiles != nil {
			task.positionDeletes, task.equalityDeletes = positionDeletes.forDataFile(e), equalityDeletes.forDataFile(e)
		}
		plan.tasks = append(plan.tasks, task)
	}
	return plan, nil
}

// manifestsToRead returns the manifests that may list a file that req needs, the oldest first.
// A delete applies only within its partition, so delete manifests are skipped by the same test.
func (p *scanPlanner) manifestsToRead(all []ice.ManifestFile, req formats.Request) []ice.ManifestFile {
	wanted := prune(all, p.columns, req, func(i int, column field) columnBounds {
		if !hasCounts(all[i]) { // It must be read in order to count the skipped files.
			return columnBounds{}
		}
		return manifestBounds(all[i], p.meta.specByID(int(all[i].PartitionSpecID())), column)
	})
	wanted = slices.DeleteFunc(wanted, func(m ice.ManifestFile) bool { return hasCounts(m) && liveFiles(m) == 0 })
	slices.Reverse(wanted) // Writers put the newest manifest first.
	return wanted
}
