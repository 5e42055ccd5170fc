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
func (s *source) trackFileVersions(ctx context.Context, target *target) error {
	origin, versions := s.origin, target.fileVersions
	switch {
	case s.conn == nil || s.pending != nil:
		return nil
	case s.hasUnnamedConnection && slices.Contains(s.columns.Names(), connector.FileColumn):
		return connector.Errorf(connector.ErrOutsideRoot,
			"%s lies outside the connection %q, so the effect would take its file names for other files", s, target.Connection)
	case s.Connection != target.Connection && !target.containsURL(cmp.Or(s.Path, origin.Resource)):
		return nil // The effect cannot reach the source's files.
	case s.isListing():
		s.listedVersions = versions // They are recorded while DuckDB scans the listing.
		return nil
	case !s.hasMembers: // The table is a single file.
		versions.record(origin.Resource, origin.Version)
		return nil
	}
	// The table is a glob or a folder, and its version covers all its files together.
	if err := versions.recordGlob(ctx, s.run, origin.Resource); err != nil {
		return err
	}
	return versions.recordGlob(ctx, s.run, strings.TrimSuffix(origin.Resource, "/")+"/**")
}

// shareFileVersions makes the effects on files require the versions of the tables that any statement reads, and not
// only of their own. A file that one statement loads is therefore not archived by another if it has changed in between.
func shareFileVersions(ctx context.Context, s *session, statements []*statement) error {
	i := slices.IndexFunc(statements, func(st *statement) bool { return st.target != nil && st.target.actsOnFiles() })
	if i < 0 || len(statements) == 1 {
		return nil
	}
	for _, source := range s.sources {
		if statements[source.position.Number-1].target.actsOnFiles() || source.hasUnnamedConnection {
			continue
		}
		err := source.trackFileVersions(ctx, statements[i].target)
		if err == nil && source.Connection == statements[i].target.Connection {
			err = source.checkListingAgrees(ctx, s)
		}
		if err != nil {
			return source.position.Wrap(err)
		}
	}
	return nil
}

// checkListingAgrees fails if the Run lists a file of a folder or a glob that it does not read. A Run pins a table
// and a listing one after the other, and a file that arrives in between would be archived without being loaded.
func (s *source) checkListingAgrees(ctx context.Context, session *session) error {
	if s.pending != nil || s.memberOrigins == nil {
		return nil
	}
	run, err := s.conn.Begin(ctx, session.runs.options)
	if err != nil {
		return err
	}
	defer run.Close()
	scan := s.scan
	scan.Columns, scan.Where = []string{}, nil
	current, err := run.Describe(ctx, scan)
	if err != nil || current.Origin == s.origin || current.MemberOrigins == nil {
		return err
	}
	pinned := s.memberOrigins()
	isPinned := make(map[connector.Origin]bool, len(pinned))
	for _, member := range pinned {
		isPinned[member] = true
	}
	for _, member := range current.MemberOrigins() {
		if !isPinned[member] && session.fileVersions.get(session.firstTarget.pathOf(member.Resource)) != "" {
			return connector.Errorf(connector.ErrChanged, "%s arrived or changed in %s while the program was being prepared; run it again", member.Resource, s)
		}
	}
	return nil
}
