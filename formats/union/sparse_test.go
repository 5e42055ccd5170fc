package union_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/csv"
	"github.com/berthdata/berth/formats/internal/texttest"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// readSparseFolder reads CSV texts as the members of a folder, in a format, together with
// a member that has 500 more columns and no rows.
func readSparseFolder(t *testing.T, format formats.Format, scan connector.Scan, texts ...string) *connector.Reader {
	header := "id"
	for column := range 500 {
		header += fmt.Sprintf(",c%d", column)
	}
	in := union.Input{Name: "folder", Options: formats.Options{UnionByName: true}}
	_, plain := format.(csv.Format)
	for i, text := range texts {
		if !plain {
			rows, err := texttest.File{Format: csv.Format{}, Text: text}.Reader(t)
			if err != nil {
				t.Fatal(err)
			}
			if text, err = texttest.Write(t, format, formats.Options{}, rows); err != nil {
				t.Fatal(err)
			}
		}
		in.Members = append(in.Members, union.Member{Path: fmt.Sprint(i), File: strings.NewReader(text), Format: format, Kind: "narrow", Plain: plain})
	}
	in.Members = append(in.Members, union.Member{Path: "wide", File: strings.NewReader(header + "\n"), Format: csv.Format{}, Plain: true})
	table, err := union.Open(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := formats.Read(t.Context(), table, scan, connector.RunOptions{Allocator: arrowtest.Allocator(t)}, connector.Origin{})
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func numbered(first, rows int) string {
	text := bytes.NewBufferString("id,v\n")
	for id := first; id < first+rows; id++ {
		fmt.Fprintf(text, "%d,1\n", id)
	}
	return text.String()
}

func TestNarrowMembersComeInBatchesOfBoundedSize(t *testing.T) {
	const rows = 6000
	for _, format := range []formats.Format{csv.Format{}, parquet.Format{}} {
		for _, members := range []int{1, 20} {
			var texts []string
			for i := range members {
				texts = append(texts, numbered(i*rows/members, rows/members))
			}
			texttest.CheckBatchSizes(t, readSparseFolder(t, format, connector.Scan{}, texts...), rows)
		}
	}
}

func TestErrorsOfANarrowMemberFollowTheRowsBeforeThem(t *testing.T) {
	const rows = 6000
	text, bad := numbered(0, rows)+"1,2,3\n", 0
	tolerant := connector.Scan{OnBadRow: func(connector.BadRow) error { bad++; return nil }}
	if texttest.CheckBatchSizes(t, readSparseFolder(t, csv.Format{}, tolerant, text), rows); bad != 1 {
		t.Errorf("%d bad rows were reported, want 1", bad)
	}
	texttest.CheckBatchSizes(t, readSparseFolder(t, csv.Format{}, connector.Scan{Limit: 10}, text), 10)

	reader, seen := readSparseFolder(t, csv.Format{}, connector.Scan{}, text), int64(0)
	defer reader.Release()
	for reader.Next() {
		seen += reader.RecordBatch().NumRows()
	}
	if seen != rows || !errors.Is(reader.Err(), connector.ErrParse) {
		t.Errorf("got %d rows and then %v, want %d and a parse error", seen, reader.Err(), rows)
	}
}
