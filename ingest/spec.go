package ingest

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest/internal/pattern"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/internal/text/suggest"
	"github.com/berthdata/berth/internal/text/validtext"
)

// A spec is a validated Load with its defaults filled in. The types and date formats of its Fields have
// been added to its Options.
type spec struct {
	Load
	pattern pattern.Pattern
	fields  map[string]Field // by name

	// fieldsByColumn has, for each column of the table in lower case, the fields that go into it.
	fieldsByColumn map[string][]Field

	// sideTableBase is the start of the names of the log and the rejects table. It is computed before Name
	// gets its default, because that default already contains the table prefix.
	sideTableBase string
}

// LogTable and RejectsTable shadow the methods of Load, which would now repeat the table prefix.
func (s *spec) LogTable() string { return s.sideTableBase + logSuffix }

func (s *spec) RejectsTable() string { return s.sideTableBase + rejectsSuffix }

// Validate checks everything about a load that can be checked without a connection.
func (l Load) Validate() error {
	_, err := l.spec()
	return err
}

// LogTable returns the name of the table that holds the load's log. That is the name of the load's table
// followed by "__log". With TablePerFile it is the prefix, then Name, and then "__log".
func (l Load) LogTable() string { return l.baseName() + logSuffix }

// RejectsTable is like [Load.LogTable], with "__rejects". Its columns are run,
// table_name, file, line, column_name, cell, reason, record and seq.
func (l Load) RejectsTable() string { return l.baseName() + rejectsSuffix }

const logSuffix, rejectsSuffix = "__log", plans.RejectsSuffix

// baseName returns the name of the load's table. With TablePerFile, it returns a name for the load as a whole.
func (l Load) baseName() string {
	p, _ := pattern.Parse(l.Path, l.DatePattern) // Validate reports the error.
	fallback := cmp.Or(snakeCase(p.Name()), snakeCase(l.Name))
	if l.TablePerFile {
		return l.Table + cmp.Or(snakeCase(l.Name), fallback, "files")
	}
	return cmp.Or(l.Table, fallback)
}

// spec validates a load, and fills in its defaults.
func (l Load) spec() (_ *spec, err error) {
	s := &spec{Load: l, sideTableBase: l.baseName()}
	if l.Path == "" {
		return nil, invalid(`a load needs a "path"`)
	}
	if s.pattern, err = pattern.Parse(l.Path, l.DatePattern); err != nil {
		return nil, err
	}
	if !l.TablePerFile {
		s.Table = l.baseName()
	}
	s.Name, s.Mode = cmp.Or(l.Name, l.baseName()), cmp.Or(l.Mode, Mirror)
	if l.ArchiveTo != "" {
		s.ArchiveTo = pattern.Clean(l.ArchiveTo)
	}
	tableFormat, isTableFormat := filescan.TableConfig{Format: l.Format}.TableFormat()
	switch {
	case l.baseName() == "":
		return nil, invalid(`the path %q gives no name for a table; set "table"`, l.Path)
	case strings.HasSuffix(s.Table, logSuffix) || strings.HasSuffix(s.Table, rejectsSuffix):
		return nil, invalid("the name of a table cannot end in %s or %s", logSuffix, rejectsSuffix)
	case l.LookbackDays < 0 || l.MaxRejects < 0 || s.quietPeriod() < 0:
		return nil, invalid("lookback_days, max_rejects and settle cannot be negative")
	case l.SchemaChanges != "" && l.SchemaChanges != Refuse && l.SchemaChanges != Evolve:
		return nil, invalid("schema_changes is %q or %q, not %q", Refuse, Evolve, l.SchemaChanges)
	case isTableFormat:
		return nil, invalid("a load reads files, and not %s", filescan.TableNoun(tableFormat))
	}
	if err := cmp.Or(s.checkMode(), s.checkArchive(), s.mapFields()); err != nil {
		return nil, err
	}
	table := filescan.TableConfig{Path: s.Path, Format: s.Format, Key: s.Key, Options: s.Options}
	table.Sample, table.SparseKeys = 0, false // A load has its own use for these, whatever the format.
	return s, cmp.Or(table.Validate(), table.CheckOptions(), validtext.Check(l))
}

// checkMode checks that Mode, Key and LatestBy go together, and gives LatestBy its default.
func (s *spec) checkMode() error {
	modes := []string{string(Mirror), string(Append), string(Replace), string(Upsert), string(History)}
	keyed := len(s.Key) > 0
	switch {
	case !slices.Contains(modes, string(s.Mode)):
		return invalid("the mode %q is none of %s%s", s.Mode, strings.Join(modes, ", "), suggest.Hint(string(s.Mode), modes))
	case keyed && s.Mode == Mirror:
		return invalid(`the mode mirror keeps every row, and takes no "key"; upsert keeps one for each`)
	case !keyed && (s.Mode == Upsert || s.Mode == History):
		return invalid(`the mode %s needs a "key"`, s.Mode)
	case s.LatestBy != "" && (!keyed || s.Mode == Append):
		return invalid(`"latest_by" is for upsert, history, and replace with a key`)
	case !s.pattern.HasDate() && (s.LatestBy == FileDateColumn || slices.Contains(s.Key, FileDateColumn)):
		return invalid(`%s needs {{date}} in the path, or a "date_pattern"`, FileDateColumn)
	case !keyed || s.Mode == Append || s.LatestBy != "": // LatestBy needs no default.
	case s.pattern.HasDate():
		s.LatestBy = FileDateColumn
	default:
		s.LatestBy = LoadedAtColumn
	}
	return nil
}

func (s *spec) checkArchive() error {
	switch to := s.ArchiveTo; {
	case to == "":
	case connector.IsURL(s.Path) || connector.IsURL(to):
		return invalid("files at a URL are only read; to archive them, load from the connection of their bucket")
	case globs.HasSyntax(to) || path.IsAbs(to) || slices.Contains(strings.Split(to, "/"), ".."):
		return invalid("archive_to must be a folder under the root of the files' connection, not %q", to)
	case to == "." || strings.HasPrefix(s.pattern.Glob+"/", to+"/"):
		return invalid("archive_to cannot be %q, which holds the arriving files", to)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return connector.Errorf(connector.ErrInvalid, format, args...)
}

// quietPeriod returns how long a file must stay as it is before it is loaded.
func (s *spec) quietPeriod() time.Duration {
	if s.Settle == nil {
		return time.Second
	}
	return time.Duration(*s.Settle)
}

// needsValue reports whether every row must have a value in a column.
func (s *spec) needsValue(column string) bool {
	ordersHistory := s.Mode == History && column == s.LatestBy
	return slices.Contains(s.Key, column) || ordersHistory
}

// rowsAreTiedToPath reports whether a row's identity includes the path of its file. The same content under
// another path then counts as different rows.
func (s *spec) rowsAreTiedToPath() bool {
	return s.Mode == Mirror || slices.Contains(s.Key, FileColumn)
}

// covers reports whether a file at a path would belong to the load.
func (s *spec) covers(path string) bool {
	if !s.pattern.Covers(path) || s.inArchive(path) {
		return false
	}
	_, ok := s.pattern.Match(path)
	return ok
}

func (s *spec) inArchive(path string) bool {
	return s.ArchiveTo != "" && strings.HasPrefix(path, s.ArchiveTo+"/")
}
