package ingest

import (
	"path"
	"regexp"
	"strings"

	"github.com/berthdata/berth/internal/filescan"
)

// This file knows the names that a log gets when it is rotated or compressed.

// rotationMark is a generation such as ".1", or a date such as "-20260325" or ".2026-03-25_02".
const rotationMark = `(?:\.\d{1,4}|[-_.]\d{4}-?\d\d-?\d\d(?:[-_.T]?\d+)*)`

var (
	markAfterExtension  = regexp.MustCompile(`^(.+?)` + rotationMark + `$`)
	markBeforeExtension = regexp.MustCompile(`^(.+?)` + rotationMark + `(\.\pL\w*)$`)
)

var compressionExtensions = []string{".gz", ".gzip", ".zst", ".zstd"}

// uncompressedName returns a path without the extension that names its compression.
func uncompressedName(name string) string {
	extension := path.Ext(name)
	for _, known := range compressionExtensions {
		if strings.EqualFold(extension, known) {
			return strings.TrimSuffix(name, extension)
		}
	}
	return name
}

// recompressedNames returns the paths that a file may have once it is compressed or decompressed.
func recompressedNames(name string) (names []string) {
	plain := uncompressedName(name)
	if plain != name {
		names = append(names, plain)
	}
	for _, extension := range compressionExtensions {
		if plain+extension != name {
			names = append(names, plain+extension)
		}
	}
	return names
}

// liveName returns the path that a log had while it was being written. That is app.csv
// for app.csv.2.gz, app.1.csv, app.csv-20260325 and app.csv itself.
func liveName(rotated string) string {
	folder, name := path.Split(uncompressedName(rotated))
	if parts := markAfterExtension.FindStringSubmatch(name); parts != nil {
		return folder + uncompressedName(parts[1])
	}
	if parts := markBeforeExtension.FindStringSubmatch(name); parts != nil {
		return folder + parts[1] + parts[2]
	}
	return folder + name
}

// formatName returns the name whose extension tells how to read a file. That is the file's path, without
// any rotation mark that follows the extension of a text format. So app.csv.2.gz is read as app.csv.gz is.
func (s *spec) formatName(file string) string {
	if filescan.FormatOf(file) != "" {
		return file
	}
	plain := uncompressedName(file)
	parts := markAfterExtension.FindStringSubmatch(plain)
	if parts == nil {
		return file
	}
	name := parts[1] + file[len(plain):]
	kind, err := filescan.TableConfig{}.FileTypeOf(name)
	if err != nil || !kind.PlainText {
		return file
	}
	if s.Format != "" && !strings.EqualFold(s.Format, kind.Name) { // The load reads another format than the extension names.
		return file
	}
	return name
}

// isRotatedOrCompressed reports whether rotating or compressing the file original could give it the path
// form. For example, app.csv.1 and app.csv.gz are both forms of app.csv.
func isRotatedOrCompressed(form, original string) bool {
	plain := uncompressedName(form)
	if plain == uncompressedName(original) {
		return form != original && form != plain
	}
	return liveName(form) == uncompressedName(original)
}

var (
	generationSuffix = regexp.MustCompile(`\.(\d+|gz|zst)\b`)
	dateSuffix       = regexp.MustCompile(`[-_]\d+`)
)

// isRotated reports whether a file is named as a log is once it has rotated: app.csv
// becomes app.1.csv, app.csv.2.gz or app-2026-03-25.csv.
func isRotated(oldName, newName string) bool {
	oldName, newName = path.Base(oldName), path.Base(newName)
	if oldName == newName {
		return false
	} else if liveName(newName) == oldName {
		return true
	}
	oldName, newName = generationSuffix.ReplaceAllString(oldName, ""), generationSuffix.ReplaceAllString(newName, "")
	return newName == oldName || dateSuffix.ReplaceAllString(newName, "") == oldName
}
