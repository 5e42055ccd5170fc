package rowedit

import (
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A MergeReport describes what a [Merge] did, for its plan.
type MergeReport struct {
	Appended int64          // the new rows that take the place of no old row
	Losses   []effects.Loss // the values of removed rows that were not carried over to a new row
	Samples  []effects.Sample
}

// Report may be called once the table has carried out [Merge.Operation]. There are no samples
// if the effect replaces all rows, or asks for none.
func (m *Merge) Report() MergeReport {
	report := MergeReport{Appended: m.inserted.Load() - m.reinserted.Load(), Losses: m.losses()}
	if !m.effect.All && !m.effect.NoSamples {
		report.Samples = m.samples()
	}
	return report
}

func (m *Merge) losses() (losses []effects.Loss) {
	for i, field := range m.missingFields {
		lost := m.removedValues[i].Load()
		if m.carrier != nil {
			lost -= m.carrier.carriedCounts[i]
		}
		if lost <= 0 {
			continue
		}
		name := m.schema.stored.Field(field).Name
		what := fmt.Sprintf("%d values in the column %q", lost, name)
		if lost == 1 {
			what = fmt.Sprintf("1 value in the column %q", name)
		}
		losses = append(losses, effects.Loss{Table: m.effect.Table, What: what, Rows: lost})
	}
	return losses
}

func (m *Merge) samples() []effects.Sample {
	var all []effects.Sample
	for _, edit := range m.edits {
		all = append(all, edit.samples...)
	}
	all = append(all, m.sampler.samples...)
	// Pairing by Match does not record which new rows were paired, so none is known to be appended.
	if pairsByMatch := m.keys == nil && m.carrier != nil; !pairsByMatch {
		all = append(all, m.sampler.appended(m.paired)...)
	}
	return limitSamples(all)
}

// limitSamples keeps the first [formats.MaxSampleRows] samples of each role.
func limitSamples(all []effects.Sample) (kept []effects.Sample) {
	seen := map[effects.Role]int{}
	for _, sample := range all {
		seen[sample.Role]++
		if sample.Role == effects.Set {
			seen[effects.Set] = seen[effects.Updated] // New values are kept only with the old row before them.
		}
		if seen[sample.Role] <= formats.MaxSampleRows {
			kept = append(kept, sample)
		}
	}
	return kept
}

// maxFirstRows is how many of the first new rows a mergeSampler keeps.
const maxFirstRows = 100

// A mergeSampler collects the rows that the plan of a [Merge] may show.
type mergeSampler struct {
	firstRows arrow.RecordBatch // The garbage collector frees it, so it needs no release.
	samples   []effects.Sample
}

// keepFirstRows copies the start of the first batch of new rows that is not empty.
func (s *mergeSampler) keepFirstRows(batch arrow.RecordBatch) {
	if s.firstRows == nil && batch.NumRows() > 0 {
		count := min(int(batch.NumRows()), maxFirstRows)
		s.firstRows = column.TakeBatch(memory.DefaultAllocator, batch, rowNumbers(count))
	}
}

func (s *mergeSampler) addDeleted(batch arrow.RecordBatch) {
	for row := range int(batch.NumRows()) {
		s.samples = append(s.samples, sampleOf(effects.Deleted, batch, row))
	}
}

// addPaired samples old rows that are replaced. It also samples each one's new row, if that is among firstRows.
func (s *mergeSampler) addPaired(byKey *search, batch arrow.RecordBatch) {
	rows, keyNumbers, _ := byKey.find(batch) // The same search has already succeeded on these rows.
	for i, row := range rows {
		s.samples = append(s.samples, sampleOf(effects.Updated, batch, int(row)))
		if newRow := int(keyNumbers[i]); newRow < int(s.firstRows.NumRows()) {
			s.samples = append(s.samples, sampleOf(effects.Set, s.firstRows, newRow))
		}
	}
}

// appended returns samples of the rows in firstRows that replace no old row. paired may be nil.
func (s *mergeSampler) appended(paired []atomic.Bool) (samples []effects.Sample) {
	if s.firstRows == nil {
		return nil
	}
	for row := range int(s.firstRows.NumRows()) {
		if paired == nil || !paired[row].Load() {
			samples = append(samples, sampleOf(effects.Appended, s.firstRows, row))
		}
	}
	return samples
}
