package iceberg

import (
	"sync"

	"github.com/twmb/avro"
)

// Parsing an Avro schema takes longer than reading or writing a small manifest, and a program meets
// only a few schemas: one for each writer and partition spec. All tables share these caches.
var (
	normalizedSchemas = schemaCache[*normalizedSchema]{parse: normalizeSchema}
	manifestEncoders  = schemaCache[*avro.Schema]{parse: func(text []byte) (*avro.Schema, error) { return avro.Parse(string(text)) }}
)

// maxCachedSchemaBytes bounds the text of the schemas in one cache. It is enough for about 60.
const maxCachedSchemaBytes = 256 << 10

// A schemaCache keeps what parse makes of the text of Avro schemas. It starts afresh when it is
// full, and is safe for concurrent use.
type schemaCache[T any] struct {
	parse func(text []byte) (T, error)

	mu     sync.Mutex
	byText map[string]T
	bytes  int // of the keys of byText
}

func (c *schemaCache[T]) get(text []byte) (T, error) {
	c.mu.Lock()
	parsed, ok := c.byText[string(text)]
	c.mu.Unlock()
	if ok {
		return parsed, nil
	}
	parsed, err := c.parse(text)
	if err != nil || len(text) > maxCachedSchemaBytes {
		return parsed, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byText == nil || c.bytes+len(text) > maxCachedSchemaBytes {
		c.byText, c.bytes = map[string]T{}, 0
	}
	c.byText[string(text)] = parsed
	c.bytes += len(text)
	return parsed, nil
}
