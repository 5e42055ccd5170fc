// Package erasuretest searches files for a value, even inside compressed data. Tests use it to prove
// that a purge has left no trace of a row.
//
// It shares no code with the readers under test, and does not parse any file format. Instead it tries
// to decompress from every offset. That is slow, and so suits only the small files of a test.
package erasuretest

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// maxUnpacked bounds what is decompressed from one offset.
const maxUnpacked = 1 << 20

// Holders returns the paths under root, .berth included, whose name or content has the value.
func Holders(root, value string) (paths []string, _ error) {
	files := os.DirFS(root)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = fs.ReadFile(files, name)
		}
		if strings.Contains(name, value) || Holds(content, value) {
			paths = append(paths, name)
		}
		return err
	})
	return paths, err
}

// Holds reports whether a file contains the value, either directly or within data that is
// compressed with Deflate, gzip, Snappy or Zstandard. In a JSON file it also looks into base64, which is how
// the journal's records store bytes.
func Holds(file []byte, value string) bool {
	has := func(data []byte) bool { return bytes.Contains(data, []byte(value)) }
	if has(file) {
		return true
	}
	if bytes.HasPrefix(file, []byte("{")) { // A JSON file has no compressed parts.
		return slices.ContainsFunc(bytes.Split(file, []byte(`"`)), func(text []byte) bool {
			decoded, err := base64.StdEncoding.AppendDecode(nil, text)
			return err == nil && (has(decoded) || bytes.HasPrefix(decoded, []byte("{")) && Holds(decoded, value))
		})
	}
	inflater := flate.NewReader(nil)
	for offset := range file {
		rest := file[offset:]
		_ = inflater.(flate.Resetter).Reset(bytes.NewReader(rest), nil) // It cannot fail.
		if has(readUntilError(inflater)) || has(unsnappy(rest)) || has(unzstd(rest)) {
			return true
		}
	}
	return false
}

func readUntilError(r io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(r, maxUnpacked)) // Most offsets start no stream.
	return data
}

func unzstd(data []byte) []byte {
	const magic = "\x28\xb5\x2f\xfd"
	if !bytes.HasPrefix(data, []byte(magic)) {
		return nil
	}
	r, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil
	}
	defer r.Close()
	return readUntilError(r)
}

// unsnappy decodes as much of a Snappy block as it can. A library would have to be told where
// the block ends, which only the header of its Parquet page says.
func unsnappy(data []byte) (out []byte) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > maxUnpacked {
		return nil
	}
	data = data[n:]
	// next consumes a little-endian number. At the end of the data it is short.
	next := func(width int) (number int) {
		for i := 0; i < width && len(data) > 0; i++ {
			number, data = number|int(data[0])<<(8*i), data[1:]
		}
		return number
	}
	for len(out) < int(size) && len(data) > 0 {
		tag := next(1)
		length, distance := tag>>2+1, 0
		switch tag & 3 {
		case 0: // a literal
			if length > 60 {
				length = next(length-60) + 1
			}
			length = min(length, len(data))
			out, data = append(out, data[:length]...), data[length:]
			continue
		case 1: // a copy, like cases 2 and 3, which have longer distances
			length, distance = 4+tag>>2&7, tag>>5<<8|next(1)
		case 2:
			distance = next(2)
		case 3:
			distance = next(4)
		}
		if distance == 0 || distance > len(out) {
			break
		}
		for range length {
			out = append(out, out[len(out)-distance])
		}
	}
	return out
}
