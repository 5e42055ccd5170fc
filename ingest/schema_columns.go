package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// withoutRowless leaves out the files that have no rows, so that they change no column. They
// count only if nothing else tells the columns of the table.
func withoutRowless(learned *learnedSchema, samples []*fileSample) []*fileSample {
	if len(learned.Columns) == 0 && !slices.ContainsFunc(samples, func(sample *fileSample) bool { return !sample.isRowless }) {
		return samples
	}
	learned.rowless = map[*file]bool{}
	for _, sample := range samples {
		learned.rowless[sample.file] = sample.isRowless
	}
	return slices.DeleteFunc(samples, func(sample *fileSample) bool { return sample.isRowless })
}

// withoutOddFiles chooses the files that set the columns of a new table, so that an odd file fails alone
// even if it comes first. It chooses the files with the most common set of columns. Where files may differ,
// as JSON files do in their optional keys, a file needs only one of those columns. A file that an earlier
// run accepted is never odd.
func (in *schemaInferrer) withoutOddFiles(learned learnedSchema, samples []*fileSample) []*fileSample {
	userAllowsAnyColumns := in.cfg.allowsColumnDifferences() && !in.cfg.evolvesUnattended()
	if in.cfg.SparseKeys || userAllowsAnyColumns {
		return samples
	}
	wasAccepted := func(sample *fileSample) bool {
		_, found := learned.accepted[sample.file]
		return found
	}
	allKeyed := !slices.ContainsFunc(samples, func(sample *fileSample) bool { return !sample.hasKeyedRecords })
	mayDiffer := allKeyed || in.cfg.allowsColumnDifferences()
	if !mayDiffer && slices.ContainsFunc(samples, wasAccepted) { // Then a new column is a schema change.
		isNew := func(c sourceColumn) bool {
			_, exists := in.table.presentColumn(c.Name)
			return !exists
		}
		return slices.DeleteFunc(samples, func(sample *fileSample) bool {
			return !wasAccepted(sample) && slices.ContainsFunc(sample.columns, isNew)
		})
	}
	count := map[string]int{}
	for _, sample := range samples {
		count[sample.header]++
	}
	mostCommon := slices.MaxFunc(samples, func(a, b *fileSample) int {
		if mayDiffer && count[a.header] == count[b.header] { // In a tie, prefer more columns: a downloaded error page has few.
			return cmp.Compare(len(a.columns), len(b.columns))
		}
		return cmp.Compare(count[a.header], count[b.header])
	})
	isCommon := func(c sourceColumn) bool { return mostCommon.column(c.Name) != nil }
	return slices.DeleteFunc(samples, func(sample *fileSample) bool {
		sharesEnough := mayDiffer && slices.ContainsFunc(sample.columns, isCommon)
		isAlike := sample.header == mostCommon.header || sharesEnough
		return !isAlike && !wasAccepted(sample)
	})
}

// checkFields refuses a field that no sampled file has. Its name is probably mistyped, which would let
// through a column that was meant to be skipped. A field may be absent if the table evolves, or if these
// files fill its column under another name.
func (in *schemaInferrer) checkFields(samples []*fileSample) error {
	if in.cfg.TablePerFile {
		return nil
	}
	var present []string
	for _, sample := range samples {
		present = append(present, sample.fields...)
	}
	present = slices.Compact(slices.Sorted(slices.Values(present)))
	for _, f := range in.cfg.Fields {
		name, _ := in.cfg.columnName(f.Name)
		sharesColumn := func(other string) bool {
			otherName, included := in.cfg.columnName(other)
			return included && !f.Skip && strings.EqualFold(otherName, name)
		}
		if slices.Contains(present, f.Name) || slices.ContainsFunc(present, sharesColumn) {
			continue
		}
		near := suggest.Near(f.Name, present)
		mayBeMistyped := f.Skip && near != "" && !in.cfg.fields[near].Skip
		if in.cfg.evolves() && !mayBeMistyped {
			in.notes.addf("no file has the field %q yet%s", f.Name, suggest.Hint(f.Name, present))
			continue
		}
		return fmt.Errorf("%s: %w", samples[0].file.Path,
			connector.Errorf(connector.ErrNotFound, "no file has the field %q%s", f.Name, suggest.Hint(f.Name, present)))
	}
	return nil
}

// withAllowedColumns returns the samples whose columns may all be loaded. The other files will fail, and
// so must not add columns. A column that the table lacks is allowed only if mayGrow is set.
func (in *schemaInferrer) withAllowedColumns(learned learnedSchema, samples []*fileSample, mayGrow bool) []*fileSample {
	isRefused := func(c sourceColumn) bool {
		if mayGrow && !learned.wasRemoved(c.Name) {
			return false
		}
		_, exists := in.table.presentColumn(c.Name)
		return !exists
	}
	return slices.DeleteFunc(slices.Clone(samples), func(sample *fileSample) bool {
		return slices.ContainsFunc(sample.columns, isRefused) || in.table.isUnrelated(learned, sample.columns)
	})
}

// addColumns adds to a schema the columns of the samples that it lacks. A column that the user defined gets
// the table's type, and any other starts untyped. It reports whether it added a column that has a type.
func (in *schemaInferrer) addColumns(learned *learnedSchema, samples []*fileSample) (addedTyped bool) {
	created, before := in.table.createdColumns(), in.table.currentSchema()
	known := map[string]bool{} // by name in lower case
	for _, c := range learned.Columns {
		known[strings.ToLower(c.Name)] = true
	}
	for _, sample := range samples {
		for _, c := range sample.columns {
			if known[strings.ToLower(c.Name)] {
				continue
			}
			known[strings.ToLower(c.Name)] = true
			added := learnedColumn{Name: c.Name, Source: c.Source, Type: connector.String, Untyped: true}
			if present, exists := in.table.presentColumn(c.Name); exists {
				added.Name = present.Name
				earlier := before.column(present.Name)
				_, wasAccepted := learned.accepted[sample.file]
				if !slices.Contains(created, present.Name) {
					added.Type, added.Untyped, added.UserDefined = present.Type, false, true
					added.UserMade = earlier == nil || earlier.UserMade
				} else if earlier != nil && earlier.TakesDates && wasAccepted && !c.declared {
					// Its files mix dates and timestamps, which inference would take for text.
					added.Type, added.Untyped, added.TakesDates = earlier.Type, false, true
				}
				addedTyped = addedTyped || !added.Untyped
			}
			learned.Columns = append(learned.Columns, added)
			learned.causes[added.Name] = sample.file
		}
	}
	return addedTyped
}

// findLackedUserColumns records which files lack each column that the user created. If all the files lack
// such a column, it takes the column out of the schema, so that the commit leaves it alone.
func (in *schemaInferrer) findLackedUserColumns(learned *learnedSchema, samples []*fileSample, sawEveryFile bool) {
	o := in.readers.newOpener(*learned)
	learned.lacking = map[string][]*file{}
	var delivered []learnedColumn
	for _, c := range learned.Columns {
		var lacking []*file
		for _, sample := range samples {
			if c.UserMade && sample.column(c.Name) == nil && o.mayLackColumns(sample.file) {
				lacking = append(lacking, sample.file)
			}
		}
		isNeeded := slices.Contains(in.cfg.Key, c.Name) || c.Name == in.cfg.LatestBy
		allFilesLackIt := len(lacking) > 0 && len(lacking) == len(samples) && sawEveryFile
		if allFilesLackIt && !isNeeded {
			continue
		}
		c.LackedBy = nil
		for _, f := range lacking {
			learned.lacking[c.Name] = append(learned.lacking[c.Name], f)
			if in.cfg.Mode == Replace {
				c.LackedBy = append(c.LackedBy, f.arrivalPath)
			}
		}
		delivered = append(delivered, c)
	}
	learned.Columns = delivered
}
