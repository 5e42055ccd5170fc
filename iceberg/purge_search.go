package iceberg

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/iceberg/internal/avro"
)

// This file searches for the rows of a purge where a scan does not look: among deleted
// rows, in delete files and dropped columns, and in the deleted entries of manifests.

// fieldVariants returns the table's fields, and then the same fields with the IDs that the
// searched columns had in earlier schemas. A column that was dropped and added again has
// a new ID, and old files keep its values under the old one.
func (p *purger) fieldVariants() [][]field {
	variants := [][]field{p.schema.Fields}
	for _, earlier := range p.meta.schemas {
		fields := slices.Clone(p.schema.Fields)
		for _, i := range p.request.Fields {
			at := slices.IndexFunc(earlier.Fields, func(f field) bool { return strings.EqualFold(f.Name, fields[i].Name) })
			// A field that still exists has only been renamed, and is another column.
			if at < 0 || routeTo(p.schema.Fields, earlier.Fields[at].ID) != nil {
				continue
			}
			old := earlier.Fields[at]
			if fields[i].ID, fields[i].Required = old.ID, false; old.Type.fields != nil {
				fields[i].Type = old.Type
			}
		}
		sameIDs := func(known []field) bool {
			return slices.EqualFunc(known, fields, func(a, b field) bool { return a.ID == b.ID })
		}
		if !slices.ContainsFunc(variants, sameIDs) {
			variants = append(variants, fields)
		}
	}
	return variants
}

// fileHolds tells whether a data file or a delete file has a matching row, even one
// that a delete file has removed.
func (p *purger) fileHolds(e *entry) (bool, error) {
	key := p.fileKey(e.location)
	if p.searched[key] || e.isVector() {
		return false, nil
	}
	matches := func(piece piece) (bool, error) { return p.matches(piece.batch) }
	for _, fields := range p.fieldVariants() {
		for found, err := range pieces(p.fetcher, []*task{{entry: e}}, selectionOf(fields, p.request), matches, func(bool) {}) {
			if found || err != nil {
				return found, err
			}
		}
	}
	p.searched[key] = true
	return false, nil
}

// manifestHolds tells whether a manifest has a deleted entry that may show values of a
// matching row. Those are its bounds, and its partition unless a live file has the same.
func (p *purger) manifestHolds(m *manifest, livePartitions map[partition]bool) (bool, error) {
	if m.isCounted() && m.files[deleted] == 0 {
		return false, nil
	}
	var entries []*entry
	name, _, err := p.readAvro(m.location, 0, func(v avro.Value) {
		if e := decodeEntry(v, m); e.status == deleted {
			entries = append(entries, e)
		}
	})
	if err != nil {
		return false, err
	}
	for _, e := range entries {
		spec := p.meta.spec(max(m.spec, 0))
		if spec == nil || !e.bind(spec) {
			return false, damaged(name, "a deleted entry is malformed")
		}
		spellsValues := slices.ContainsFunc(spec.Fields, func(f partitionField) bool { return f.kind == "identity" || f.kind == "truncate" })
		if len(e.lows)+len(e.highs) == 0 && (!spellsValues || livePartitions[e.partition()]) {
			continue
		}
		holds, err := p.fileHolds(e)
		if errors.Is(err, connector.ErrChanged) { // The file has expired, and only its statistics can rule it out.
			holds, err = p.boundsAllowMatch(e), nil
		}
		if holds || err != nil {
			return holds, err
		}
	}
	return false, nil
}

func (p *purger) boundsAllowMatch(e *entry) bool {
	return slices.ContainsFunc(p.fieldVariants(), func(fields []field) bool {
		return len(keepMatching([]*entry{e}, fields, p.request, (*entry).extent)) > 0
	})
}

// fileFacts is what the footer and the dictionaries of a Parquet file tell.
type fileFacts struct {
	rows    int64
	columns map[int]bool // the field IDs of its top-level columns

	// hasLeftovers says that the file holds values that a scan of the table does not see:
	// a column that the table has dropped, or a dictionary entry that no row uses.
	hasLeftovers bool
}

func (p *purger) inspect(e *entry) (facts fileFacts, _ error) {
	if !strings.EqualFold(e.format, "parquet") {
		return facts, connector.Errorf(connector.ErrUnsupported, "%s: %q has the format %s, and only Parquet can be purged", p.folder.Path, e.location, e.format)
	}
	object, err := p.open(e.location)
	if err != nil {
		return facts, err
	}
	defer object.Close()
	file, err := parquet.Format{}.Open(p.ctx, formats.Input{Name: object.name, File: object, Limits: p.folder.Limits})
	if err != nil {
		return facts, err
	}
	layout := file.Layout()
	facts.rows, facts.columns = layout.Rows, map[int]bool{}
	for _, column := range layout.Schema.Fields() {
		id, known := fieldIDOf(column)
		if mapped := mappingOf(p.mapping, column.Name).ID; !known && mapped != nil {
			id, known = *mapped, true
		}
		if known {
			facts.columns[id] = true
		}
		if !known || !hasFieldID(p.schema.Fields, id) || p.hasDroppedField(column.Type) {
			facts.hasLeftovers = true
		}
	}
	if retainer, ok := file.(formats.Retainer); ok && !facts.hasLeftovers {
		facts.hasLeftovers, err = retainer.HasUnusedValues(p.ctx)
	}
	return facts, err
}

func fieldIDOf(f arrow.Field) (id int, known bool) {
	text, _ := f.Metadata.GetValue(parquet.FieldIDKey)
	id, err := strconv.Atoi(text)
	return id, err == nil && id >= 0
}

// hasFieldID looks at every depth, also inside lists and maps.
func hasFieldID(fields []field, id int) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return f.ID == id || hasFieldID(f.Type.fields, id) })
}

// hasDroppedField tells whether a nested type of a file has a field that the table lacks.
func (p *purger) hasDroppedField(t arrow.DataType) bool {
	nested, ok := t.(arrow.NestedType)
	return ok && slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool {
		id, known := fieldIDOf(f)
		return known && !hasFieldID(p.schema.Fields, id) || p.hasDroppedField(f.Type)
	})
}

// noteLeftovers reports a file of a tag or a branch that has values which no search sees.
func (p *purger) noteLeftovers(e *entry) error {
	facts, err := p.inspect(e)
	if facts.hasLeftovers {
		p.skip(p.fileKey(e.location), "a tag or a branch keeps it; its dropped columns and unused dictionary entries were not searched")
	}
	return err
}

// skip reports a file that stays, and was not searched in full.
func (p *purger) skip(path, reason string) {
	p.result.Unsearched = append(p.result.Unsearched, effects.Unsearched{Path: path, Reason: reason})
}
