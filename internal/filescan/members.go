package filescan

import (
	"fmt"
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A Roster tells which files of a folder or a glob are members of its table.
type Roster struct {
	Format string // that the table declares, if any
	Whole  bool   // the table is a folder, and not a glob

	strangers []string // the files that are neither members nor known to be none
}

// Admit tells whether a file is a member.
func (r *Roster) Admit(name string) bool {
	if IsAsideFile(path.Base(name)) {
		return false
	}
	format := FormatOf(name)
	// A format speaks for whatever a glob names, and narrows a whole folder.
	member := format != "" && (r.Format == "" || strings.EqualFold(format, r.Format)) || r.Format != "" && !r.Whole
	if !member {
		r.strangers = append(r.strangers, name)
	}
	return member
}

// Notes says which files are left out although they may hold rows.
func (r *Roster) Notes() []string {
	if len(r.strangers) == 0 {
		return nil
	}
	why := "a glob and a format would name them"
	if advice := adviceOn(r.strangers[0]); advice != "" {
		why = "the first is " + advice
	}
	return []string{fmt.Sprintf("left out, since their names tell another format or none: %s; %s", SomeOf(r.strangers), why)}
}

// SomeOf spells the first few of some paths.
func SomeOf(paths []string) string {
	const shown = 5
	text := strings.Join(paths[:min(len(paths), shown)], ", ")
	if len(paths) > shown {
		text += fmt.Sprintf(" and %d more", len(paths)-shown)
	}
	return text
}

// IsAsideFile knows the files that programs leave beside data, or are still writing.
func IsAsideFile(name string) bool {
	for _, start := range []string{".", "~$", "_SUCCESS", "_started_", "_committed_"} {
		if strings.HasPrefix(name, start) {
			return true
		}
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".part", ".tmp", ".crdownload":
		return true
	}
	return name == "_metadata" || name == "_common_metadata" || name == "berth.json"
}

// IsAsideFolder knows the folders that programs leave beside data.
func IsAsideFolder(name string) bool {
	return strings.HasPrefix(name, ".") || name == "_temporary" || name == "__MACOSX"
}

// DeltaLog is the folder that makes its parent a Delta table.
const DeltaLog = "_delta_log"

// A Guard refuses the files of a table whose metadata says which of them count,
// for they would read with rows that were deleted or never committed.
type Guard struct {
	// HoldsDelta reports whether dir has a Delta log. Delta is refused even where no such format is registered.
	HoldsDelta func(dir string) (bool, error)

	// Holds reports whether dir is a table of a registered table format.
	Holds func(format formats.Definition, dir string) (bool, error)

	seen map[string]bool
}

// Check looks at the folders above a file, once each.
func (g *Guard) Check(name string) error {
	if g.seen == nil {
		g.seen = map[string]bool{}
	}
	for dir := path.Dir(name); !g.seen[dir]; dir = path.Dir(dir) {
		if g.seen[dir] = true; strings.Contains(path.Base(dir), "=") {
			continue
		}
		for _, format := range TableFormats() {
			if holds, err := g.Holds(format, dir); err != nil {
				return err
			} else if holds {
				return connector.Errorf(connector.ErrUnsupported, "%s is part of the %s table %s; name that folder as the table",
					name, format.TableFormat.Signature().Title, dir)
			}
		}
		if holds, err := g.HoldsDelta(dir); err != nil {
			return err
		} else if holds {
			return connector.Errorf(connector.ErrUnsupported, "%s is a Delta table, whose files cannot be read without its log; export it as Parquet", dir)
		}
	}
	return nil
}
