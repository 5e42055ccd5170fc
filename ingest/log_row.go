package ingest

import (
	"database/sql"
	"time"
)

// A logRow is an [Entry] as it is read from the table. Its text columns are nullable, because dumping
// and restoring a database may turn empty text into NULL.
type logRow struct {
	logRowV1
	Detail, Progress sql.Null[string]
}

func (r logRow) entry() Entry {
	e := r.logRowV1.entry()
	e.Detail, e.Progress = r.Detail.V, r.Progress.V
	return e
}

// logColumnsV1 is how many columns the log has in format 1.
const logColumnsV1 = 17

// A logRowV1 has the columns of format 1. The first write to such a log adds the others.
type logRowV1 struct {
	Seq, Size, RowCount, Rejected                      int64
	ProcessedAt, ModifiedTime                          time.Time
	Run, TableName, File                               string
	Status                                             Status
	Class                                              sql.Null[Class]
	Version, Checksum, Error, Archive, Root, MovedFrom sql.Null[string]
}

func (r logRowV1) entry() Entry {
	return Entry{
		Seq: r.Seq, Run: r.Run, Time: r.ProcessedAt, Table: r.TableName, File: r.File, Class: r.Class.V, Status: r.Status,
		Size: r.Size, Modified: r.ModifiedTime, Version: r.Version.V, Checksum: r.Checksum.V, Rows: r.RowCount, Rejected: r.Rejected,
		Error: r.Error.V, Archive: r.Archive.V, Root: r.Root.V, MovedFrom: r.MovedFrom.V,
	}
}
