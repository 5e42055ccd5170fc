package ingest

import (
	"context"
	"errors"
	"slices"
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

	blankColumns    map[string]bool // the columns that have text, though none that shows a type
	outgrownColumns map[string]bool // the columns that are too narrow for a value of a typed file, such as Parquet
	typeNotes       []string        // the notes of the latest inference, which are reported only if it is committed
}

// sampleFileCount is how many files inference looks at, unless it makes a full scan.
const sampleFileCount = 16

// inferSchema returns the schema with which to load files. With fullScan it reads all of every file.
// Otherwise it reads only the start of some files, and sets uncertain if the rest may well tell more.
// A sample cannot cause wrong values: where the rest of the data contradicts it, reading fails.
func (in *schemaInferrer) inferSchema(ctx context.Context, files []*file, fullScan bool) (learned learnedSchema, uncertain bool, err error) {
	if err := in.table.checkDefinition(); err != nil {
		return learned, false, err
	}
	learned = in.table.currentSchema()
	if in.table.startsOver() && len(files) > 0 {
		learned = learnedSchema{UserTable: learned.UserTable}.clone()
	}
	learned.sampledOnly, learned.causes = !fullScan, map[string]*file{}
	if learned.accepted, err = in.findAccepted(ctx, files); err != nil {
		return learned, false, err
	}

	// Sample the files, and leave out the files that must not decide any column.
	files, learned.skippedFiles = filesToSample(files, fullScan)
	samples, err := in.sampleFiles(ctx, learned, files, fullScan, in.cfg.evolves())
	if err != nil {
		return learned, false, err
	}
	hasNoColumns := len(learned.Columns) == 0
	samples = withoutHeaderMismatches(learned, samples)
	if hasNoColumns && len(samples) > 0 {
		if err := in.checkFields(samples); err != nil {
			return learned, true, err // A file outside the sample may have the field.
		}
	}
	sawEveryFile := len(samples) == len(files)
	samples = withoutRowless(&learned, samples)
	definesTable := hasNoColumns && in.table.startsOver() && !learned.UserTable
	samples = in.withAllowedColumns(learned, samples, definesTable || in.cfg.allowsColumnDifferences())
	if hasNoColumns && len(samples) > 0 {
		samples = in.withoutOddFiles(learned, samples)
	}

	// Decide the columns.
	addedTyped := in.addColumns(&learned, samples)
	in.findLackedUserColumns(&learned, samples, sawEveryFile)
	if addedTyped { // The files have yet to be read with those types.
		if samples, err = in.resample(ctx, learned, samples, fullScan, in.cfg.evolves()); err != nil {
			return learned, false, err
		}
	}

	if uncertain, err = in.decideTypes(ctx, &learned, samples, fullScan); err != nil {
		return learned, false, err
	}
	othersMayLackColumns := learned.skippedFiles && len(learned.lacking) > 0
	return learned, uncertain || len(learned.Columns) == 0 || othersMayLackColumns, nil
}

// filesToSample returns the files that can tell something about the schema. Without fullScan it returns
// at most sampleFileCount, evenly spread from the first to the last, and reports whether it skipped any.
func filesToSample(all []*file, fullScan bool) (files []*file, skipped bool) {
	files = slices.DeleteFunc(slices.Clone(all), func(f *file) bool { return f.Size == 0 || f.copyOf != nil })
	if fullScan || len(files) <= sampleFileCount {
		return files, false
	}
	last := len(files) - 1
	for i := range sampleFileCount {
		files[i] = files[i*last/(sampleFileCount-1)]
	}
	return files[:sampleFileCount], true
}

// decideTypes widens the typed columns where the run allows that, and gives the untyped columns their types.
func (in *schemaInferrer) decideTypes(ctx context.Context, learned *learnedSchema, samples []*fileSample, fullScan bool) (uncertain bool, _ error) {
	if err := in.disregardCutCells(ctx, *learned, samples, fullScan); err != nil {
		return false, err
	}
	if in.cfg.evolves() {
		widener := widener{cfg: in.cfg, table: in.table}
		if err := widener.widen(ctx, learned, samples, in.outgrownColumns); err != nil {
			return false, err
		}
	}
	uncertain, mixed := in.inferTypes(learned, samples)
	if fullScan && len(mixed) > 0 {
		return uncertain, in.fitMixedNumbers(ctx, learned, samples, mixed)
	}
	return uncertain, nil
}

// checkFiles reads all the files, and fails the bad ones. If a file failed only because the schema was too
// narrow, it notes that for the next inference instead. Unless it reports that all files are good, the
// schema has to be inferred again.
func (in *schemaInferrer) checkFiles(ctx context.Context, reader *fileReader, files []*file) (allGood bool, err error) {
	var bad, mismatched []*fileError
	var blank, outgrown []string
	err = reader.read(ctx, files, discardRows, func(e *fileError) error {
		if untyped, ok := errors.AsType[*untypedError](e); ok && !in.blankColumns[untyped.Column] {
			blank = append(blank, untyped.Column)
		} else if tooWide, ok := errors.AsType[*outgrownError](e); ok && !in.outgrownColumns[tooWide.column] {
			outgrown = append(outgrown, tooWide.column)
		} else if errors.As(e, new(*schemaMismatchError)) {
			mismatched = append(mismatched, e)
		} else {
			bad = append(bad, e)
		}
		return nil
	})
	for _, name := range blank {
		in.blankColumns[name] = true
	}
	for _, name := range outgrown {
		in.outgrownColumns[name] = true
	}
	if bad == nil && outgrown == nil { // Otherwise the next schema may be different, and may fit these files.
		bad = mismatched
	}
	for _, e := range bad {
		e.file.fail(e.error)
	}
	return bad == nil && blank == nil && outgrown == nil, err
}
