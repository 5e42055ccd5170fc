package filescan

import (
	"path"
	"strings"

	"github.com/berthdata/berth/formats"
)

var compressionByExtension = map[string]string{".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}

// splitExtension returns the two extensions of a path in lower case: ".csv" and ".gz" for
// a.CSV.gz, or ".csv" and "" for a.csv.
func splitExtension(name string) (formatExt, compressionExt string) {
	last := strings.ToLower(path.Ext(name))
	if compressionByExtension[last] == "" {
		return last, ""
	}
	uncompressedName := strings.TrimSuffix(name, path.Ext(name))
	return strings.ToLower(path.Ext(uncompressedName)), last
}

// FormatOf returns the name of the format that a path's extension implies, or "" if there is none.
// Letter case does not matter. The extension of a plain text format may be followed by .gz or .zst.
func FormatOf(name string) string {
	formatExt, compressionExt := splitExtension(name)
	format, ok := formats.LookupExtension(formatExt)
	compressionIsReadable := compressionExt == "" || format.PlainText
	if ok && compressionIsReadable {
		return format.Name
	}
	return ""
}

// KnownExtension returns, in lower case, the end of a path that says how to read the file:
// ".csv.gz" for a.csv.gz, ".gz" for a.log.gz, and "" for a.log.
func KnownExtension(name string) string {
	formatExt, compressionExt := splitExtension(name)
	if FormatOf(name) == "" {
		return compressionExt
	}
	return formatExt + compressionExt
}

// describeUnsupportedFile recognizes the extensions of some files that cannot be read as tables.
// The result completes the sentence "NAME is …" with what the file is and what to do with it.
// It is "" for any other file.
func describeUnsupportedFile(name string) string {
	formatExt, compressionExt := splitExtension(name)
	switch formatExt {
	case ".zip", ".7z", ".rar", ".tar", ".tgz":
		return "an archive; unpack it, and name its folder or a file in it"
	case ".bz2", ".xz", ".lz4", ".br", ".snappy":
		return "compressed with something other than gzip or zstd; unpack it"
	case ".avro", ".orc", ".arrow", ".feather":
		return "in the format " + formatExt[1:] + ", which Berth does not read; export it as Parquet"
	case ".ods", ".xlsb", ".xlsm", ".numbers":
		return "a kind of workbook that Berth does not read; save it as .xlsx or CSV"
	case ".db", ".sqlite", ".duckdb":
		return "a database; export the table as CSV or Parquet"
	}
	if format, ok := formats.LookupExtension(formatExt); ok && compressionExt != "" && !format.PlainText {
		return "a compressed " + format.Name + " file, and that format needs random access; unpack it"
	}
	return ""
}
