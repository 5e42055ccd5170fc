package filescan

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// columns builds some columns of a listing, which the caller releases.
func (c *listingCursor[F]) columns(fields []arrow.Field, files []F) ([]arrow.Array, error) {
	var columns []arrow.Array
	for _, field := range fields {
		values, err := c.column(field, files)
		if err != nil {
			column.Release(columns)
			return nil, err
		}
		columns = append(columns, values)
	}
	return columns, nil
}

func (c *listingCursor[F]) column(field arrow.Field, files []F) (arrow.Array, error) {
	switch field.Name {
	case "size":
		return c.numbers(field, files, c.store.Size), nil
	case "modified_time":
		return c.numbers(field, files, c.store.Modified), nil
	case "version":
		return c.texts(field, files, func(f F) (string, error) { return c.store.Version(c.ctx, f) })
	case "media_type":
		return c.texts(field, files, c.mediaType)
	case "connection":
		return c.texts(field, files, func(F) (string, error) { return c.runs.Name, nil })
	case "content":
		fields := field.Type.(*arrow.StructType).Fields()
		parts, err := c.columns(fields, files)
		if err != nil {
			return nil, err
		}
		defer column.Release(parts)
		return array.NewStructArrayWithFields(parts, fields)
	}
	return c.texts(field, files, func(f F) (string, error) { return c.store.Path(f), nil }) // A file's resource is its path.
}

func (c *listingCursor[F]) mediaType(f F) (string, error) {
	if known := c.runs.Media.ByName(c.store.Path(f)); known != "" {
		return known, nil
	}
	return c.store.Sniff(c.ctx, f)
}

func (c *listingCursor[F]) numbers(field arrow.Field, files []F, cell func(F) int64) arrow.Array {
	buf, values := pool.Buffer[int64](c.req.Allocator, len(files))
	for i, f := range files {
		values[i] = cell(f)
	}
	return arrayOf(field, len(files), buf)
}

func (c *listingCursor[F]) texts(field arrow.Field, files []F, cell func(F) (string, error)) (arrow.Array, error) {
	offsetBuf, offsets := pool.Buffer[int32](c.req.Allocator, len(files)+1)
	offsets[0] = 0
	all := pool.Get(32 * len(files))[:0]
	defer func() { pool.Put(all) }()
	for i, f := range files {
		text, err := cell(f)
		if err != nil {
			offsetBuf.Release()
			return nil, err
		}
		all = append(pool.Grow(all, len(text)), text...)
		offsets[i+1] = int32(len(all))
	}
	dataBuf, data := pool.Buffer[byte](c.req.Allocator, len(all))
	copy(data, all)
	return arrayOf(field, len(files), offsetBuf, dataBuf), nil
}

// arrayOf takes over the buffers of an array with no NULLs.
func arrayOf(field arrow.Field, n int, buffers ...*memory.Buffer) arrow.Array {
	data := array.NewData(field.Type, n, append([]*memory.Buffer{nil}, buffers...), nil, 0, 0)
	defer data.Release()
	for _, buf := range buffers {
		buf.Release()
	}
	return array.MakeFromData(data)
}
