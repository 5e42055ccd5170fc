package filescan

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// buildColumns returns an array for each field, with a row for each file. The caller releases the arrays.
func (c *listingCursor[F]) buildColumns(fields []arrow.Field, files []F) ([]arrow.Array, error) {
	var columns []arrow.Array
	for _, field := range fields {
		values, err := c.buildColumn(field, files)
		if err != nil {
			column.Release(columns)
			return nil, err
		}
		columns = append(columns, values)
	}
	return columns, nil
}

// buildColumn builds one field of a listing, or one field of its "content" struct.
func (c *listingCursor[F]) buildColumn(field arrow.Field, files []F) (arrow.Array, error) {
	switch field.Name {
	case "size":
		return c.buildInt64s(field, files, c.lister.Size), nil
	case "modified_time":
		return c.buildInt64s(field, files, c.lister.Modified), nil
	case "version":
		return c.buildStrings(field, files, func(file F) (string, error) { return c.lister.Version(c.ctx, file) })
	case "media_type":
		return c.buildStrings(field, files, c.mediaType)
	case "connection":
		return c.buildStrings(field, files, func(F) (string, error) { return c.group.Name, nil })
	case "content":
		fields := field.Type.(*arrow.StructType).Fields()
		children, err := c.buildColumns(fields, files)
		if err != nil {
			return nil, err
		}
		defer column.Release(children)
		return array.NewStructArrayWithFields(children, fields)
	default: // "path", or "resource", which for a file is the same.
		return c.buildStrings(field, files, func(file F) (string, error) { return c.lister.Path(file), nil })
	}
}

// mediaType goes by the file's extension, and reads the file only if the extension is unknown.
func (c *listingCursor[F]) mediaType(file F) (string, error) {
	if mediaType := c.group.MediaTypes.ByName(c.lister.Path(file)); mediaType != "" {
		return mediaType, nil
	}
	return c.lister.SniffMediaType(c.ctx, file)
}

func (c *listingCursor[F]) buildInt64s(field arrow.Field, files []F, valueOf func(F) int64) arrow.Array {
	buffer, values := pool.Buffer[int64](c.req.Allocator, len(files))
	for i, file := range files {
		values[i] = valueOf(file)
	}
	return arrayFromBuffers(field, len(files), buffer)
}

func (c *listingCursor[F]) buildStrings(field arrow.Field, files []F, valueOf func(F) (string, error)) (arrow.Array, error) {
	const typicalLength = 32
	offsetBuffer, offsets := pool.Buffer[int32](c.req.Allocator, len(files)+1)
	offsets[0] = 0
	scratch := pool.Get(typicalLength * len(files))[:0]
	defer func() { pool.Put(scratch) }()
	for i, file := range files {
		value, err := valueOf(file)
		if err != nil {
			offsetBuffer.Release()
			return nil, err
		}
		scratch = append(pool.Grow(scratch, len(value)), value...)
		offsets[i+1] = int32(len(scratch))
	}
	dataBuffer, data := pool.Buffer[byte](c.req.Allocator, len(scratch))
	copy(data, scratch)
	return arrayFromBuffers(field, len(files), offsetBuffer, dataBuffer), nil
}

// arrayFromBuffers returns an array that has no NULLs. It takes ownership of the buffers.
func arrayFromBuffers(field arrow.Field, length int, buffers ...*memory.Buffer) arrow.Array {
	var noValidityBitmap *memory.Buffer
	const nullCount, offset = 0, 0
	allBuffers := append([]*memory.Buffer{noValidityBitmap}, buffers...)
	data := array.NewData(field.Type, length, allBuffers, nil, nullCount, offset)
	defer data.Release()
	for _, buffer := range buffers {
		buffer.Release()
	}
	return array.MakeFromData(data)
}
