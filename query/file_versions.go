package query

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// versionColumns are the columns of a listing that identify a file and its version.
var versionColumns = []string{"path", "version"}

// fileVersions remembers the version at which a program first saw each file. An effect on
// the file requires that version, so that the effect conflicts if the file has changed since.
// It is safe for concurrent use.
type fileVersions struct {
	targetPath func(file string) string // converts a path or URL to a path in the effect's connection

	mu     sync.Mutex
	byPath map[string]string
}

// record remembers the version of a file, unless one is known already.
func (v *fileVersions) record(file, version string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	file = v.targetPath(file)
	if _, isKnown := v.byPath[file]; !isKnown {
		// The strings may point into an Arrow buffer that is about to be reused.
		v.byPath[strings.Clone(file)] = strings.Clone(version)
	}
}

// recordBatch remembers the versions in one batch of a listing.
func (v *fileVersions) recordBatch(batch arrow.RecordBatch) {
	paths, versions := stringColumn(batch, "path"), stringColumn(batch, "version")
	for row := range paths.Len() {
		v.record(paths.Value(row), versions.Value(row))
	}
}

func stringColumn(batch arrow.RecordBatch, name string) *array.String {
	return batch.Column(batch.Schema().FieldIndices(name)[0]).(*array.String)
}

// recordGlob lists the files that match a glob, and remembers their versions.
func (v *fileVersions) recordGlob(ctx context.Context, run connector.Run, glob string) error {
	rows, err := run.Read(ctx, connector.Scan{Source: connector.Files, Path: glob, Columns: slices.Clone(versionColumns)})
	if err != nil {
		return err
	}
	for file, err := range connector.Rows[struct{ Path, Version string }](rows) {
		if err != nil {
			return err
		}
		v.record(file.Path, file.Version)
	}
	return nil
}

// get returns the version at which a file was seen, or "" if the program has not seen it.
func (v *fileVersions) get(file string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return cmp.Or(v.byPath[file], v.byPath[path.Clean(file)])
}

// trackFileVersions makes sure that an effect on files knows the version of each file that
// the source lists or reads.
func (s *source) trackFileVersions(ctx context.Context, target *target, description connector.Description) error {
	origin, versions := description.Origin, target.fileVersions
	switch {
	case s.hasUnnamedConnection && slices.Contains(s.columns.Names(), connector.FileColumn):
		return connector.Errorf(connector.ErrOutsideRoot,
			"%s lies outside the connection %q, so the effect would take its file names for other files", s, target.Connection)
	case s.Connection != target.Connection && !target.containsURL(cmp.Or(s.Path, origin.Resource)):
		return nil // The effect cannot reach the source's files.
	case s.Name == connector.Files || s.Name == connector.Contents:
		s.listedVersions = versions // They are recorded while DuckDB scans the listing.
		return nil
	case description.Files == 0: // The table is a single file.
		versions.record(origin.Resource, origin.Version)
		return nil
	}
	// The table is a glob or a folder, and its version covers all its files together.
	if err := versions.recordGlob(ctx, s.run, origin.Resource); err != nil {
		return err
	}
	return versions.recordGlob(ctx, s.run, strings.TrimSuffix(origin.Resource, "/")+"/**")
}
