package sniff

import (
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
)

// A Placement says where the table of a file or a sheet starts.
type Placement struct {
	// Line is the line of the header, or of the first row if there is no header.
	// It is 0 if there is no record at all.
	Line      int
	HasHeader bool

	// Unnamed is how many more fields the rows have than the header has names. Those fields
	// are the last ones, unless RowNames says that the first field is the one without a name.
	Unnamed  int
	RowNames bool

	// Skipped is the number of records above the table, not counting blank ones.
	Skipped int
	// SecondTable is the line of the header of another table further down, or 0.
	SecondTable int

	// Obvious says that no search was needed: all records have the same width, and the first
	// has only ordinary names.
	Obvious bool
	// Proven says that the header is confirmed by the types below it, or by having the names
	// that are declared or that earlier files had.
	Proven bool

	Notes []string
}

// FindTable finds the table among the first records of a CSV file or a sheet, which include the
// blank ones. If the option header_row is positive, the records must start at that line.
//
// Each record that could start the table gives two candidates: it is the header, or it is the
// first row of a table without one. The candidate with the highest score wins, and the earliest
// wins a tie. A score has four parts:
//
//   - whether the record has the names that are declared or known from earlier files;
//   - how its cells compare with the columns below them (cell_types.go);
//   - a cost for each record below it that would not be a row of the table;
//   - a cost for each line above it, which would be skipped (preamble.go).
//
// A candidate is ruled out if it would skip a line that may be the header or a row of its table.
// The first record is never ruled out. A file with no good candidate is therefore read from
// the top, and fails at the first row that does not fit.
func FindTable(records []raw.Record, o formats.Options) Placement {
	if len(records) == 0 {
		return Placement{}
	}
	first, known := records[0], knownColumnsOf(o)
	headerIsGiven := o.HeaderRow != nil && *o.HeaderRow > 0
	if headerIsGiven && first.Blank() {
		return Placement{Line: first.Line, HasHeader: true}
	}

	if unnamed, _ := known.unnamedFields(first); unnamed == 0 && isUniform(records) {
		if o.HeaderRow != nil {
			return Placement{Line: first.Line, HasHeader: headerIsGiven, Obvious: first.Filled == len(first.Values)}
		}
		if hasObviousHeader(asList(records), o) {
			return Placement{Line: first.Line, HasHeader: true, Obvious: true}
		}
	}

	filled := withoutBlanks(records)
	if len(filled) == 0 {
		return Placement{}
	}

	search := newTableSearch(filled, o)
	best := candidate{top: 0, isHeader: true}
	if !headerIsGiven {
		best = search.bestCandidate()
	}
	p := search.placement(best)
	if best.top == 0 && first.Blank() && o.HeaderRow == nil {
		p.Notes = slices.Insert(p.Notes, 0, fmt.Sprintf("the blank lines above line %d are skipped", p.Line))
	}
	return p
}

// isUniform reports whether the records are well formed and equally wide, with no blank one
// except perhaps the last.
func isUniform(records []raw.Record) bool {
	if last := len(records) - 1; last > 0 && records[last].Blank() {
		records = records[:last]
	}
	for i := range records {
		if r := &records[i]; r.Filled == 0 || r.Broken || len(r.Values) != len(records[0].Values) {
			return false
		}
	}
	return true
}

// hasObviousHeader reports whether nothing suggests that the first of some uniform records is
// not the header. It would then get the best score, so a clean file can skip the search.
// The records may end in a blank one.
func hasObviousHeader(records recordList, o formats.Options) bool {
	top := records[0]
	lacksOnlyFirstName := top.Values[0] == "" && top.Filled == len(top.Values)-1 && top.Filled > 1
	lacksNames := top.Filled < len(top.Values) && !lacksOnlyFirstName
	isSentence := top.Spaced && len(records) > 1 && !records[1].Spaced
	if lacksNames || isSentence || HasCommentMark(top.Record) || top.isLabelled() {
		return false
	}
	if !HasNames(top.Record, o.Columns) || knownColumnsOf(o).hadNoHeader(top) {
		return false
	}
	for field, name := range top.Values {
		kind := kindOf(name, o.NullValues)
		if kind == kindEmpty {
			continue
		}
		isName := kind == kindWord || kind == kindCode && !records.patternRecursBelow(field)
		if !isName || records.valueRecursBelow(field) {
			return false
		}
	}
	return true
}

// CheckStillHeaderless looks for a header in a file that had none when an effect wrote it, and
// that another program has changed since. It fails if the first record is clearly a header, and
// returns a note if it could be one. For any other file it does nothing.
func CheckStillHeaderless(in formats.Input, records []raw.Record) (notes []string, err error) {
	if in.Options.HeaderSource != formats.HeaderStoredBeforeEdit {
		return nil, nil
	}
	filled := withoutBlanks(records)
	if len(filled) == 0 {
		return nil, nil
	}

	const advice = "if it is a row, set header_row to 0, and if it is a header, read the file with the table option ignore_stored_types"
	top, types := filled[0], newCellTypes(filled, in.Options.NullValues)
	switch {
	case types.provesHeader(0), knownColumnsOf(in.Options).allDeclaredIn(top):
		return nil, &connector.ParseError{File: in.Name, Line: int64(top.Line),
			Reason: "this looks like a header, but the file had none when it was stored; " + advice}
	case types.headerEvidence(0)+headerBonus >= 0:
		return []string{fmt.Sprintf("line %d is read as a row, because the file had no header when it was stored, "+
			"but the file has been changed since; %s", top.Line, advice)}, nil
	}
	return nil, nil
}
