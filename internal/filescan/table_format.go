package filescan

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// TableFormats returns the registered formats in which a table is a directory with metadata.
func TableFormats() []formats.Definition {
	return slices.DeleteFunc(formats.Registered(), func(format formats.Definition) bool { return format.TableFormat == nil })
}

// TableFormat returns the format that t declares, if that is a table format.
func (t TableConfig) TableFormat() (_ formats.Definition, ok bool) {
	format, _ := formats.Lookup(t.Format)
	return format, format.TableFormat != nil
}

// HasSnapshots reports whether t declares a table format.
func (t TableConfig) HasSnapshots() bool {
	_, ok := t.TableFormat()
	return ok
}

// TimeTravel returns the settings that choose a snapshot.
func (t TableConfig) TimeTravel() formats.TimeTravel {
	return formats.TimeTravel{Snapshot: t.Snapshot, AsOf: t.AsOf, Metadata: t.Metadata}
}

// HasTimeTravel reports whether t chooses a particular snapshot, in place of following the current one.
func (t TableConfig) HasTimeTravel() bool { return t.TimeTravel() != formats.TimeTravel{} }

// CheckSnapshotKeys refuses time travel and partitioning unless t has a table format. Any other
// format would ignore those settings, and so read the wrong rows.
func (t TableConfig) CheckSnapshotKeys() error {
	needsTableFormat := t.HasTimeTravel() || len(t.Partition) > 0
	if !needsTableFormat || t.HasSnapshots() {
		return nil
	}
	return connector.Errorf(connector.ErrInvalid, `%s: "snapshot", "as_of", "metadata" and "partition" are for %s tables`,
		t.Path, titlesOf(TableFormats()))
}

// TableNoun returns the words for a table in any of the given formats, such as "an Iceberg table".
func TableNoun(tableFormats ...formats.Definition) string {
	titles := titlesOf(tableFormats)
	if startsWithVowel := strings.IndexAny(titles, "AEIOU") == 0; startsWithVowel {
		return "an " + titles + " table"
	}
	return "a " + titles + " table"
}

func titlesOf(tableFormats []formats.Definition) string {
	titles := make([]string, len(tableFormats))
	for i, format := range tableFormats {
		titles[i] = format.TableFormat.Signature().Title
	}
	return strings.Join(titles, " or ")
}
