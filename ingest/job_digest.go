package ingest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
)

// digest sums up all that decides what a run does: the load, its window, and the
// files and checkpoint of each table that has files. It is empty if anything is
// left to do.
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
		before := files
		for _, f := range t.files.all {
			if f.Err != nil || f.Status == Waiting || !f.recheckUntil.IsZero() {
				return ""
			} else if f.Class != Deleted && !f.isArchived() {
				line = append(append(append(append(line[:0], f.Path...), 0), f.version...), 0)
				sum.Write(binary.LittleEndian.AppendUint64(line, uint64(f.Modified.UnixMicro())))
				files++
			}
		}
		if files > before {
			fmt.Fprintln(sum, t.table.name, t.table.saved.Run, t.table.saved.Since)
		}
	}
	if files == 0 || j.cfg.ArchiveTo != "" {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// skipAll skips every file if all is as an earlier run left it, and tells whether it is.
func (j *job) skipIfUnchanged() bool {
	if j.cfg.opts.FullRefresh || j.log.saved.Digest == "" || j.log.saved.Digest != j.digest() {
		return false
	}
	if slices.ContainsFunc(j.tables, func(t *tableLoader) bool {
		return t.table.checkpoint.Replaced || t.table.checkBookkeepingColumns() != nil
	}) {
		return false
	}
	for _, t := range j.tables {
		for _, f := range t.files.all {
			f.Class, f.Status = Unchanged, Skipped
		}
	}
	return true
}
