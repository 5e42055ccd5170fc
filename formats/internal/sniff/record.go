package sniff

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/raw"
)

// A record is a [raw.Record] together with what its neighbors show about it.
type record struct {
	raw.Record
	afterGap  bool // a blank line separates it from the record above
	isSummary bool // the rows above show that it is a row of totals, whatever its label
}

// recordList holds consecutive records of a file. Unless a comment says otherwise, it has no
// blank records, and afterGap marks where they were.
type recordList []record

// asList returns all the records, including the blank ones.
func asList(records []raw.Record) recordList {
	list := make(recordList, len(records))
	for i, r := range records {
		list[i].Record = r
	}
	return list
}

// withoutBlanks returns the records that are not blank.
func withoutBlanks(records []raw.Record) recordList {
	list := make(recordList, 0, len(records))
	for i, r := range records {
		if !r.Blank() {
			list = append(list, record{Record: r, afterGap: len(list) > 0 && records[i-1].Blank()})
		}
	}
	return list
}

// isSetOff reports whether there is a blank line above a record, or above its title.
func (list recordList) isSetOff(i int) bool {
	for i > 0 && !list[i].afterGap && list[i-1].Filled == 1 {
		i--
	}
	return list[i].afterGap
}

// isLabelled reports whether r is a label with a value, such as "Exported:,2024-04-01".
func (r record) isLabelled() bool {
	label := r.FirstValue()
	return strings.HasSuffix(label, ":") || r.Filled > 1 && strings.Contains(label, ": ")
}

// hasOnlyNames reports whether r is well formed and has no number and no date.
func (r record) hasOnlyNames() bool {
	return !r.Broken && !slices.ContainsFunc(r.Values, infer.IsNumberOrDate)
}

// isTitle reports whether r has just one value, which is not a number or a date.
func (r record) isTitle() bool { return r.Filled == 1 && r.hasOnlyNames() }

// HeadRecords is the number of records that [FindTable] needs, as a [HeadCounter] counts them.
const HeadRecords = 100

// A HeadCounter counts the records that have been read for [FindTable]. It does not count
// comments, up to a generous limit, so that a long block of them cannot hide the header.
type HeadCounter struct{ rows, comments int }

// Add counts a record that is not blank.
func (h *HeadCounter) Add(r raw.Record) {
	const maxComments = 10_000
	if HasCommentMark(r) && h.comments < maxComments {
		h.comments++
	} else {
		h.rows++
	}
}

// Rows returns the number of records that count towards [HeadRecords].
func (h *HeadCounter) Rows() int { return h.rows }
