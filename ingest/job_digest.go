package ingest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
)

// digest returns a hash of all that decides what a run does: the load, its window, and the files and
// checkpoint of each table that has files. It returns "" if anything is left to do.
//
// A run saves its digest in the log's checkpoint. If the next run computes the same digest, it can end
// without reading the log.
func (j *job) digest() string {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(j.cfg.Load); err != nil {
		return ""
	}
	fmt.Fprintln(sum, checkpointFormat, j.cfg.Name, j.source.window.start.Unix(), j.source.window.end.Unix())
	var line []byte
	files := 0
	for _, t := range j.tables {
		if t.err != nil {
			return ""
		}
		filesBefore := files
		for _, f := range t.files.all {
			needsAnotherRun := f.Err != nil || f.Status == Waiting || !f.recheckUntil.IsZero()
			if needsAnotherRun {
				return ""
			}
			if f.Class != Deleted && !f.isArchived() {
				// A NUL byte ends each text, so that different files cannot give the same bytes.
				line = append(append(line[:0], f.Path...), 0)
				line = append(append(line, f.version...), 0)
				sum.Write(binary.LittleEndian.AppendUint64(line, uint64(f.Modified.UnixMicro())))
				files++
			}
		}
		if files > filesBefore {
			fmt.Fprintln(sum, t.table.name, t.table.saved.Run, t.table.saved.Since)
		}
	}
	if files == 0 || j.cfg.ArchiveTo != "" {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// skipIfUnchanged reports whether everything is as an earlier run left it. If so, it marks every file as skipped.
func (j *job) skipIfUnchanged() bool {
	if j.cfg.opts.FullRefresh || j.log.saved.Digest == "" || j.log.saved.Digest != j.digest() {
		return false
	}
	wasAltered := func(t *tableLoader) bool {
		return t.table.checkpoint.Replaced || t.table.checkBookkeepingColumns() != nil
	}
	if slices.ContainsFunc(j.tables, wasAltered) {
		return false
	}
	for _, t := range j.tables {
		for _, f := range t.files.all {
			f.Class, f.Status = Unchanged, Skipped
		}
	}
	return true
}
