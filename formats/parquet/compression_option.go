package parquet

import (
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// codecsByName has the values of the option compression.
var codecsByName = map[string]meta.CompressionCodec{
	"snappy": meta.Snappy, "zstd": meta.Zstd, "gzip": meta.Gzip, "brotli": meta.Brotli, "lz4": meta.LZ4Raw,
	"none": meta.Uncompressed, "uncompressed": meta.Uncompressed,
}

// CheckCompression fails with [connector.ErrInvalid] unless name is empty, or is a value that
// the option compression can have for Parquet.
func CheckCompression(name string) error {
	if _, ok := codecsByName[strings.ToLower(name)]; !ok && name != "" {
		return connector.Errorf(connector.ErrInvalid, "the compression of Parquet must be snappy, zstd, gzip, brotli, lz4 or none, not %q", name)
	}
	return nil
}

// setCompression gives every column the named codec. An empty name changes nothing.
func (e rowGroupEncoder) setCompression(name string) error {
	if err := CheckCompression(name); err != nil || name == "" {
		return err
	}
	for i := range e.properties {
		e.properties[i].codec = codecsByName[strings.ToLower(name)]
	}
	return nil
}
