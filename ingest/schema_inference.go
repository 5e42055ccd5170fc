package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A schemaInferrer decides which columns and types a commit gives the table. It starts from the
// table's present schema, and extends that with what samples of the files show. It remembers what
// went wrong in one attempt to commit, so that the next attempt infers a better schema.
type schemaInferrer struct {
	cfg     *runConfig
	source  *source
	table   *targetTable
	state   *loadState
	readers *readerFactory
	notes   *notes

	blankColumns    map[string]bool // those that have text, though none that tells a type
	outgrownColumns map[string]bool // those for which a file with its own types has had a value that does not fit
	typeNotes       []string        // the notes of the latest inference, which are reported only if it is committed
}

// sampled is about how many files a quick survey looks into.
const sampleFileCount = 16

// survey returns the table's shape, completed from the start of some files, or if it
// is thorough from the whole of all. A quick one is unsure if the rest may well
// tell more; where they contradict it, reading them fails.
func (in *schemaInferrer) inferSchema(ctx context.Context, files []*file, fullScan bool) (learned learnedSchema, uncertain bool, err error) {
	if err := in.table.checkDefinition(); err != nil {
		return learned, false, err
	}
	if learned = in.table.currentSchema(); in.table.startsOver() && len(files) > 0 {
		learned = learnedSchema{UserTable: learned.UserTable}.clone()
	}
	learned.sampledOnly, learned.causes = !fullScan, map[string]*file{}
	if learned.accepted, err = in.findAccepted(ctx, files); err != nil {
		return learned, false, err
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.Size == 0 || f.copyOf != nil })
	if n := len(files); !fullScan && n > sampleFileCount {
		for i := range sampleFileCount {
			files[i] = files[i*(n-1)/(sampleFileCount-1)]
		}
		files, learned.skippedFiles = files[:sampleFileCount], true
	}
	samples, err := in.sampleFiles(ctx, learned, files, fullScan, in.cfg.evolves())
	if err != nil {
		return learned, false, err
	}
	first := len(learned.Columns) == 0
	samples = withoutHeaderMismatches(learned, samples)
	if first && len(samples) > 0 {
		if err := in.checkFields(samples); err != nil {
			return learned, true, err
		}
	}
	sawEveryFile := len(samples) == len(files)
	samples = withoutRowless(&learned, samples)
	samples = in.withAllowedColumns(learned, samples, in.cfg.allowsColumnDifferences() || first && in.table.startsOver() && !learned.UserTable)
	if first && len(samples) > 0 {
		samples = in.withoutOddFiles(learned, samples)
	}
	addedTyped := in.addColumns(&learned, samples)
	in.findLackedUserColumns(&learned, samples, sawEveryFile)
	if addedTyped { // The files have yet to be read with those types.
		if samples, err = in.resample(ctx, learned, samples, fullScan, in.cfg.evolves()); err != nil {
			return learned, false, err
		}
	}
	if err := in.disregardCutCells(ctx, learned, samples, fullScan); err != nil {
		return learned, false, err
	}
	if in.cfg.evolves() {
		widener := widener{cfg: in.cfg, table: in.table}
		if err := widener.widen(ctx, &learned, samples, in.outgrownColumns); err != nil {
			return learned, false, err
		}
	}
	uncertain, mixed := in.inferTypes(&learned, samples)
	if fullScan && len(mixed) > 0 {
		if err := in.fitMixedNumbers(ctx, &learned, samples, mixed); err != nil {
			return learned, false, err
		}
	}
	return learned, uncertain || len(learned.Columns) == 0 || learned.skippedFiles && len(learned.lacking) > 0, nil
}

// withoutRowless leaves out the files that have no rows, so that they change no column. They
// count only if nothing else tells the columns of the table.
func withoutRowless(learned *learnedSchema, samples []*fileSample) []*fileSample {
	if len(learned.Columns) == 0 && !slices.ContainsFunc(samples, func(l *fileSample) bool { return !l.isRowless }) {
		return samples
	}
	learned.rowless = map[*file]bool{}
	for _, l := range samples {
		learned.rowless[l.file] = l.isRowless
	}
	return slices.DeleteFunc(samples, func(l *fileSample) bool { return l.isRowless })
}

// withoutOddFiles chooses the files that set the columns of a new table, so that an odd one
// fails alone even if it comes first. Those are the files with the commonest columns. Where
// files may differ, as JSON files do in their optional keys, it is enough to share one of them.
// A file that an earlier run accepted is never odd.
func (in *schemaInferrer) withoutOddFiles(learned learnedSchema, samples []*fileSample) []*fileSample {
	if in.cfg.SparseKeys || in.cfg.allowsColumnDifferences() && !in.cfg.evolvesUnattended() {
		return samples
	}
	wasAccepted := func(l *fileSample) bool {
		_, found := learned.accepted[l.file]
		return found
	}
	mayDiffer := in.cfg.allowsColumnDifferences() || !slices.ContainsFunc(samples, func(l *fileSample) bool { return !l.isJSON })
	if !mayDiffer && slices.ContainsFunc(samples, wasAccepted) { // Then a new column is a schema change.
		isNew := func(c sourceColumn) bool {
			_, exists := in.table.presentColumn(c.Name)
			return !exists
		}
		return slices.DeleteFunc(samples, func(l *fileSample) bool { return !wasAccepted(l) && slices.ContainsFunc(l.columns, isNew) })
	}
	count := map[string]int{}
	for _, l := range samples {
		count[l.header]++
	}
	commonest := slices.MaxFunc(samples, func(a, b *fileSample) int {
		if mayDiffer && count[a.header] == count[b.header] { // An error page has few columns.
			return cmp.Compare(len(a.columns), len(b.columns))
		}
		return cmp.Compare(count[a.header], count[b.header])
	})
	isCommon := func(c sourceColumn) bool {
		return slices.ContainsFunc(commonest.columns, func(other sourceColumn) bool { return strings.EqualFold(c.Name, other.Name) })
	}
	return slices.DeleteFunc(samples, func(l *fileSample) bool {
		return !wasAccepted(l) && l.header != commonest.header && (!mayDiffer || !slices.ContainsFunc(l.columns, isCommon))
	})
}

// checkFields refuses a field that no file has. It is likely mistyped, and so would let through
// a column that was to be skipped. A field may wait for later files if the table evolves, or if
// another name stands for its column in these.
func (in *schemaInferrer) checkFields(samples []*fileSample) error {
	if in.cfg.TablePerFile {
		return nil
	}
	var present []string
	for _, l := range samples {
		present = append(present, l.fields...)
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
		if mayBeMistyped := f.Skip && near != "" && !in.cfg.fields[near].Skip; in.cfg.evolves() && !mayBeMistyped {
			in.notes.addf("no file has the field %q yet%s", f.Name, suggest.Hint(f.Name, present))
			continue
		}
		return fmt.Errorf("%s: %w", samples[0].file.Path,
			connector.Errorf(connector.ErrNotFound, "no file has the field %q%s", f.Name, suggest.Hint(f.Name, present)))
	}
	return nil
}

// admissible returns the files whose columns may all be loaded. The others will fail, and so
// must not add columns. A column that the table lacks is admitted only if mayGrow is set.
func (in *schemaInferrer) withAllowedColumns(learned learnedSchema, samples []*fileSample, mayGrow bool) []*fileSample {
	isRefused := func(c sourceColumn) bool {
		if mayGrow && !learned.wasRemoved(c.Name) {
			return false
		}
		_, exists := in.table.presentColumn(c.Name)
		return !exists
	}
	return slices.DeleteFunc(slices.Clone(samples), func(l *fileSample) bool {
		return slices.ContainsFunc(l.columns, isRefused) || in.table.isUnrelated(learned, l.columns)
	})
}

// addColumns adds to a shape the columns of some files that it lacks. A column that the user
// defined comes with the table's type, and any other is open. It reports whether it added
// any that has a type.
func (in *schemaInferrer) addColumns(learned *learnedSchema, samples []*fileSample) (addedTyped bool) {
	known, created, before := map[string]bool{}, in.table.createdColumns(), in.table.currentSchema()
	for _, c := range learned.Columns {
		known[strings.ToLower(c.Name)] = true
	}
	for _, l := range samples {
		for _, c := range l.columns {
			if known[strings.ToLower(c.Name)] {
				continue
			}
			known[strings.ToLower(c.Name)] = true
			added := learnedColumn{Name: c.Name, Source: c.Source, Type: connector.String, Untyped: true}
			if present, exists := in.table.presentColumn(c.Name); exists {
				added.Name = present.Name
				earlier := before.column(present.Name)
				_, wasAccepted := learned.accepted[l.file]
				if !slices.Contains(created, present.Name) {
					added.Type, added.Untyped, added.UserDefined = present.Type, false, true
					added.UserMade = earlier == nil || earlier.UserMade
				} else if earlier != nil && earlier.TakesDates && wasAccepted && !c.declared {
					added.Type, added.Untyped, added.TakesDates = earlier.Type, false, true // Inference would take its mix of values for text.
				}
				addedTyped = addedTyped || !added.Untyped
			}
			learned.Columns = append(learned.Columns, added)
			learned.causes[added.Name] = l.file
		}
	}
	return addedTyped
}

// findLackedUserColumns records which files lack each column that the user made, and takes the
// columns out of the shape that no file delivers.
func (in *schemaInferrer) findLackedUserColumns(learned *learnedSchema, samples []*fileSample, sawEveryFile bool) {
	o := in.readers.newOpener(*learned)
	learned.lacking = map[string][]*file{}
	var delivered []learnedColumn
	for _, c := range learned.Columns {
		var lacking []*file
		for _, l := range samples {
			if c.UserMade && l.column(c.Name) == nil && o.mayLackColumns(l.file) {
				lacking = append(lacking, l.file)
			}
		}
		isNeeded := slices.Contains(in.cfg.Key, c.Name) || c.Name == in.cfg.LatestBy
		if len(lacking) > 0 && len(lacking) == len(samples) && sawEveryFile && !isNeeded {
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

// check reads all the files, and fails the bad ones. Unless all are sound, the
// shape has to be found again without them.
func (in *schemaInferrer) checkFiles(ctx context.Context, reader *fileReader, files []*file) (sound bool, err error) {
	var broken, unlike []*fileError
	var blank, outgrown []string
	err = reader.read(ctx, files, discardRows, func(e *fileError) error {
		if untyped, ok := errors.AsType[*untypedError](e); ok && !in.blankColumns[untyped.Column] {
			blank = append(blank, untyped.Column)
		} else if misfit, ok := errors.AsType[*outgrownError](e); ok && !in.outgrownColumns[misfit.column] {
			outgrown = append(outgrown, misfit.column)
		} else if errors.As(e, new(*schemaMismatchError)) {
			unlike = append(unlike, e)
		} else {
			broken = append(broken, e)
		}
		return nil
	})
	for _, name := range blank {
		in.blankColumns[name] = true
	}
	for _, name := range outgrown {
		in.outgrownColumns[name] = true
	}
	if broken == nil && outgrown == nil { // Otherwise a file may be unlike only those.
		broken = unlike
	}
	for _, e := range broken {
		e.file.fail(e.error)
	}
	return broken == nil && blank == nil && outgrown == nil, err
}
