package filescan

import (
	"io"
	"mime"
	"path"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"github.com/berthdata/berth/connector"
)

// UnknownMediaType is the media type of a file whose extension and content are both unrecognized.
const UnknownMediaType = "application/octet-stream"

// MediaTypes maps extensions, in lower case and with their dot, to media types.
type MediaTypes map[string]string

// builtinMediaTypes is used in place of mime.TypeByExtension, whose answers depend on the machine.
var builtinMediaTypes = MediaTypes{
	".csv": "text/csv", ".tsv": "text/tab-separated-values", ".txt": "text/plain", ".log": "text/plain",
	".md": "text/markdown", ".html": "text/html", ".htm": "text/html", ".css": "text/css", ".js": "text/javascript",
	".ics": "text/calendar", ".vcf": "text/vcard", ".eml": "message/rfc822",

	".json": "application/json", ".jsonl": "application/x-ndjson", ".ndjson": "application/x-ndjson",
	".xml": "application/xml", ".yaml": "application/yaml", ".yml": "application/yaml", ".toml": "application/toml",
	".sql": "application/sql", ".parquet": "application/vnd.apache.parquet", ".pq": "application/vnd.apache.parquet",
	".arrow": "application/vnd.apache.arrow.file", ".arrows": "application/vnd.apache.arrow.stream",

	".pdf": "application/pdf", ".rtf": "application/rtf", ".epub": "application/epub+zip",
	".doc": "application/msword", ".xls": "application/vnd.ms-excel", ".ppt": "application/vnd.ms-powerpoint",
	".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
	".odt":  "application/vnd.oasis.opendocument.text", ".ods": "application/vnd.oasis.opendocument.spreadsheet",

	".zip": "application/zip", ".gz": "application/gzip", ".zst": "application/zstd", ".tar": "application/x-tar",

	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp",
	".svg": "image/svg+xml", ".tif": "image/tiff", ".tiff": "image/tiff", ".bmp": "image/bmp", ".heic": "image/heic",
	".avif": "image/avif", ".mp3": "audio/mpeg", ".wav": "audio/wav", ".flac": "audio/flac", ".ogg": "audio/ogg",
	".m4a": "audio/mp4", ".mp4": "video/mp4", ".mov": "video/quicktime", ".webm": "video/webm",
}

// NewMediaTypes checks the "media_types" setting of a connection, and normalizes it. Its extensions
// may be in any letter case, with or without their dot.
func NewMediaTypes(overrides map[string]string) (MediaTypes, error) {
	types := MediaTypes{}
	for key, mediaType := range overrides {
		extension := "." + strings.ToLower(strings.TrimPrefix(key, "."))
		_, isDuplicate := types[extension]
		if isDuplicate || extension == "." || strings.ContainsAny(key, "/*") {
			return nil, connector.Errorf(connector.ErrInvalid, `media_types: %q must be an extension, such as ".log", given once`, key)
		}
		if _, _, err := mime.ParseMediaType(mediaType); err != nil || !strings.Contains(mediaType, "/") {
			return nil, connector.Errorf(connector.ErrInvalid, `media_types: %q is not a media type, such as "text/plain"`, mediaType)
		}
		types[extension] = mediaType
	}
	return types, nil
}

// ByName returns the media type that a path's extension implies, or "". It tries the overrides before
// the built-in types. An override may have several dots, such as ".tar.gz", and the longest one wins.
func (overrides MediaTypes) ByName(name string) string {
	base := strings.ToLower(path.Base(name))
	for i := range len(base) {
		if base[i] == '.' && overrides[base[i:]] != "" {
			return overrides[base[i:]]
		}
	}
	return builtinMediaTypes[path.Ext(base)]
}

// SniffMediaType detects the media type of a file from its first bytes. The result has no
// parameters, such as a guessed character set.
func SniffMediaType(object connector.Object) (string, error) {
	detected, err := mimetype.DetectReader(io.NewSectionReader(object, 0, object.Size()))
	mediaType, _, _ := strings.Cut(detected.String(), ";")
	return mediaType, err
}
