package filescan

import (
	"fmt"
	"path"
	"strings"
)

// A FileFilter decides which files of a folder or a glob belong to its table. It remembers the files
// that it skips because of their extension, so that the user can be told.
type FileFilter struct {
	Format      string // the format that the table declares, if any
	WholeFolder bool   // the table's path is a folder, and not a glob

	skipped []string
}

// Include reports whether the file at a path belongs to the table.
func (f *FileFilter) Include(name string) bool {
	if IsIgnoredFile(path.Base(name)) {
		return false
	}
	var included bool
	switch {
	case f.Format == "":
		included = FormatOf(name) != ""
	case f.WholeFolder: // In a folder, a declared format selects the files that have its extensions.
		included = strings.EqualFold(FormatOf(name), f.Format)
	default: // A glob has already selected the files, and the format applies to all of them.
		included = true
	}
	if !included {
		f.skipped = append(f.skipped, name)
	}
	return included
}

// Notes returns a note about the skipped files, if there are any, since they may hold rows.
func (f *FileFilter) Notes() []string {
	if len(f.skipped) == 0 {
		return nil
	}
	advice := "to read them, name them with a glob and give the table their format"
	if description := describeUnsupportedFile(f.skipped[0]); description != "" {
		advice = "the first is " + description
	}
	return []string{fmt.Sprintf("left out files whose extension is unknown or belongs to another format: %s; %s", SummarizePaths(f.skipped), advice)}
}

// SummarizePaths lists the first few paths for a message, as in "a, b, c, d, e and 2 more".
func SummarizePaths(paths []string) string {
	const maxShown = 5
	text := strings.Join(paths[:min(len(paths), maxShown)], ", ")
	if len(paths) > maxShown {
		text += fmt.Sprintf(" and %d more", len(paths)-maxShown)
	}
	return text
}

// IsIgnoredFile reports whether a file with this base name is never part of a table. These are
// hidden files, lock files, the markers and summaries of Spark and Hadoop, unfinished downloads,
// and Berth's own configuration.
func IsIgnoredFile(name string) bool {
	for _, prefix := range []string{".", "~$", "_SUCCESS", "_started_", "_committed_"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".part", ".tmp", ".crdownload":
		return true
	}
	return name == "_metadata" || name == "_common_metadata" || name == "berth.json"
}

// IsIgnoredFolder reports whether the files in a folder with this base name are never part of a table.
func IsIgnoredFolder(name string) bool {
	return strings.HasPrefix(name, ".") || name == "_temporary" || name == "__MACOSX"
}
