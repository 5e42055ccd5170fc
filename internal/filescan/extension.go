package filescan

import (
	"path"
	"strings"

	"github.com/berthdata/berth/formats"
)

var compressions = map[string]string{".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}

// splitExtension returns the extension of a path in lower case, and the one that
// tells its compression, if that follows.
func splitExtension(name string) (extension, packed string) {
	if extension = strings.ToLower(path.Ext(name)); compressions[extension] == "" {
		return extension, ""
	}
	return strings.ToLower(path.Ext(strings.TrimSuffix(name, path.Ext(name)))), extension
}

// FormatOf returns the format that the extension of a path stands for, in any
// letter case, or "" if there is none. That of a text format may be followed by
// .gz or .zst.
func FormatOf(name string) string {
	extension, packed := splitExtension(name)
	if format, ok := formats.LookupExtension(extension); ok && (packed == "" || format.Plain) {
		return format.Name
	}
	return ""
}

// KnownExtension returns as much of the end of a path as tells how to read it.
func KnownExtension(name string) string {
	extension, packed := splitExtension(name)
	if FormatOf(name) == "" {
		return packed
	}
	return extension + packed
}

// adviceOn says what a file is that cannot be a table, and what to do with it,
// if its extension tells.
func adviceOn(name string) string {
	switch extension, packed := splitExtension(name); extension {
	case ".zip", ".7z", ".rar", ".tar", ".tgz":
		return "an archive; unpack it, and name its folder or a file in it"
	case ".bz2", ".xz", ".lz4", ".br", ".snappy":
		return "compressed with something other than gzip or zstd; unpack it"
	case ".avro", ".orc", ".arrow", ".feather":
		return "in the format " + extension[1:] + ", which is not read; export it as Parquet"
	case ".ods", ".xlsb", ".xlsm", ".numbers":
		return "a kind of workbook that is not read; save it as .xlsx or CSV"
	case ".db", ".sqlite", ".duckdb":
		return "a database; export the table as CSV or Parquet"
	default:
		if format := FormatOf(extension); format != "" && packed != "" && FormatOf(name) == "" {
			return "a compressed " + format + " file, which cannot be read in order; unpack it"
		}
	}
	return ""
}
