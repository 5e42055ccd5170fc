package iceberg

import (
	"slices"

	"github.com/berthdata/berth/iceberg/internal/avro"
)

// The numbers in this file's switches are the field IDs of the specification.

// An entry is a file in a manifest.
type entry struct {
	manifest               *manifest // nil for a new file
	status                 int64
	snapshot               int64
	sequence, fileSequence int64

	content          int64
	location, format string
	spec             *spec
	values           []value // of its partition
	valueIDs         []int   // as its manifest has them
	rows, size       int64

	sizes, counts, nulls, nans []metric[int64]
	lows, highs                []metric[[]byte]
	splits, equalityIDs        []int64
	sortOrder                  *int64
	key                        []byte

	referenced     string // the one data file that a delete file is about, if that is known
	offset, length int64  // of a deletion vector
}

func (e *entry) partition() partition { return partitionOf(e.spec, e.values) }

// A metric is a statistic of one field.
type metric[T any] struct {
	id    int
	value T
}

func lookUp[T any](metrics []metric[T], id int) (none T, ok bool) {
	for _, m := range metrics {
		if m.id == id {
			return m.value, true
		}
	}
	return none, false
}

// bind gives the entry its spec, and tells whether its partition suits that.
func (e *entry) bind(s *spec) bool {
	if e.spec = s; len(e.values) != len(s.Fields) || slices.Contains(e.valueIDs, -1) {
		return false
	}
	stored := slices.Clone(e.values)
	for i, f := range s.Fields {
		if at := slices.Index(e.valueIDs, f.ID); at >= 0 { // Version 1 did not keep these IDs.
			e.values[i] = stored[at]
		}
		if f.Transform == "void" { // The manifest may be from before the field was voided.
			e.values[i] = nil
		}
		if e.values[i] != nil && f.kind != "" {
			if e.values[i] = f.result.load(e.values[i]); e.values[i] == nil {
				return false
			}
		}
	}
	return true
}

// decodeEntry lets the entry inherit what it leaves out from its manifest.
func decodeEntry(v avro.Value, m *manifest) *entry {
	e := &entry{manifest: m, snapshot: m.snapshot, sequence: m.sequence, fileSequence: m.sequence}
	v.Fields(func(id int, v avro.Value) {
		switch id {
		case 0:
			e.status = v.Int()
		case 1:
			e.snapshot = v.Int()
		case 2:
			v.Fields(e.decodeFile)
		case 3:
			e.sequence = v.Int()
		case 4:
			e.fileSequence = v.Int()
		}
	})
	return e
}

func (e *entry) decodeFile(id int, v avro.Value) {
	switch id {
	case 100:
		e.location = string(v.Bytes())
	case 101:
		e.format = string(v.Bytes())
	case 102:
		e.values, e.valueIDs = make([]value, len(v.IDs())), v.IDs()
		v.Fields(func(id int, v avro.Value) { e.values[slices.Index(e.valueIDs, id)] = v.Scalar() })
	case 103:
		e.rows = v.Int()
	case 104:
		e.size = v.Int()
	case 108:
		e.sizes = decodeMetrics(v, avro.Value.Int)
	case 109:
		e.counts = decodeMetrics(v, avro.Value.Int)
	case 110:
		e.nulls = decodeMetrics(v, avro.Value.Int)
	case 137:
		e.nans = decodeMetrics(v, avro.Value.Int)
	case 125:
		e.lows = decodeMetrics(v, avro.Value.Bytes)
	case 128:
		e.highs = decodeMetrics(v, avro.Value.Bytes)
	case 131:
		e.key = v.Bytes()
	case 132:
		v.Items(func(v avro.Value) { e.splits = append(e.splits, v.Int()) })
	case 134:
		e.content = v.Int()
	case 135:
		v.Items(func(v avro.Value) { e.equalityIDs = append(e.equalityIDs, v.Int()) })
	case 140:
		e.sortOrder = new(v.Int())
	case 143:
		e.referenced = string(v.Bytes())
	case 144:
		e.offset = v.Int()
	case 145:
		e.length = v.Int()
	}
}

// decodeMetrics reads a map from field IDs, which Avro keeps as an array of pairs.
func decodeMetrics[T any](v avro.Value, decode func(avro.Value) T) (metrics []metric[T]) {
	v.Items(func(pair avro.Value) {
		m := metric[T]{id: -1}
		pair.Fields(func(_ int, v avro.Value) {
			if m.id < 0 {
				m.id = int(v.Int())
			} else {
				m.value = decode(v)
			}
		})
		metrics = append(metrics, m)
	})
	return metrics
}
