package iceberg

import (
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/iceberg/internal/avro"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// The numbers in this file's switches are the field IDs of the specification.

// What a file holds. A manifest lists either data, or deletes of both kinds.
const (
	dataContent = iota
	positionContent
	equalityContent
)

// The status of an entry.
const (
	existing = iota
	added
	deleted
)

// A manifest is an entry of a snapshot's manifest list.
type manifest struct {
	location              string
	size                  int64
	spec                  int // -1 if only the manifest itself tells
	content               int64
	sequence, minSequence int64
	snapshot              int64
	files, rows           [3]int64 // by status
	counted               int      // how many of files and rows are known
	partitions            []partitionSummary
	key                   []byte
}

type partitionSummary struct {
	nulls     bool
	nans      *bool
	low, high []byte
}

// isCounted is false only in version 1, which may leave the counts out.
func (m *manifest) isCounted() bool { return m.counted == len(m.files)+len(m.rows) }

func (m *manifest) live() int64 { return m.files[existing] + m.files[added] }

func (t *Table) errEncrypted() error {
	return connector.Errorf(connector.ErrUnsupported, "%s: the table is encrypted", t.folder.Path)
}

func decodeManifest(v avro.Value) *manifest {
	m := new(manifest)
	v.Fields(func(id int, v avro.Value) {
		switch id {
		case 500:
			m.location = string(v.Bytes())
		case 501:
			m.size = v.Int()
		case 502:
			m.spec = int(v.Int())
		case 503:
			m.snapshot = v.Int()
		case 504, 505, 506:
			m.files[[]int{added, existing, deleted}[id-504]] = v.Int()
			m.counted++
		case 512, 513, 514:
			m.rows[[]int{added, existing, deleted}[id-512]] = v.Int()
			m.counted++
		case 507:
			v.Items(func(v avro.Value) { m.partitions = append(m.partitions, decodeSummary(v)) })
		case 515:
			m.sequence = v.Int()
		case 516:
			m.minSequence = v.Int()
		case 517:
			m.content = v.Int()
		case 519:
			m.key = v.Bytes()
		}
	})
	return m
}

func decodeSummary(v avro.Value) (s partitionSummary) {
	v.Fields(func(id int, v avro.Value) {
		switch id {
		case 509:
			s.nulls = v.Bool()
		case 518:
			s.nans = new(v.Bool())
		case 510:
			s.low = v.Bytes()
		case 511:
			s.high = v.Bytes()
		}
	})
	return s
}

// eachManifest reads manifests on all cores, and shows use the live entries of each in order.
func (f *fetcher) eachManifest(list []*manifest, use func(*manifest, []*entry)) error {
	return parallel.InOrder(f.ctx, list, f.entries, func(m *manifest, entries []*entry) error {
		use(m, entries)
		return nil
	}, nil)
}

// entries returns the files that a manifest keeps in the table.
func (f *fetcher) entries(m *manifest) (entries []*entry, _ error) {
	if m.key != nil {
		return nil, f.errEncrypted()
	}
	// Tools that move a table rewrite its manifests and leave their lengths, so counts are the better proof.
	least := m.size
	if m.isCounted() {
		least = 0
	}
	name, properties, err := f.readAvro(m.location, least, func(v avro.Value) {
		if e := decodeEntry(v, m); e.status != deleted {
			entries = append(entries, e)
		}
	})
	if err != nil {
		return nil, err
	}
	id := m.spec
	if id < 0 {
		id, _ = strconv.Atoi(string(properties["partition-spec-id"])) // Without one it is the first.
	}
	s := f.meta.spec(id)
	if s == nil {
		return nil, damaged(name, "the table lacks its partition spec, %d", id)
	}
	if m.isCounted() && m.live() != int64(len(entries)) {
		return nil, damaged(name, "it has %d files, and its manifest list says %d", len(entries), m.live())
	}
	for _, e := range entries {
		isData := e.content == dataContent
		if e.location == "" || e.content < dataContent || e.content > equalityContent || isData != (m.content == dataContent) || !e.bind(s) {
			return nil, damaged(name, "its entry for %q is malformed", e.location)
		}
	}
	return entries, nil
}
