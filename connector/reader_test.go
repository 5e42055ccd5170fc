package connector_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
)

func TestAReleasedReaderFailsInsteadOfLookingEmpty(t *testing.T) {
	reader := connector.FromSlice([]int{1})
	reader.Retain()
	if reader.Release(); !reader.Next() {
		t.Fatalf("a retained reader ended: %v", reader.Err())
	}
	reader.Release()
	reader.Release()
	if reader.Next() || !errors.Is(reader.Err(), connector.ErrInvalid) {
		t.Errorf("after the last Release: %v", reader.Err())
	}
}

func TestErrorsMatchTheirKind(t *testing.T) {
	cause := errors.New("cause")
	if err := connector.Errorf(connector.ErrLimit, "x: %w", cause); !errors.Is(err, connector.ErrLimit) || !errors.Is(err, cause) || err.Error() != "x: cause" {
		t.Error(err)
	}
	err := &connector.ParseError{File: "f.csv", Line: 3, Column: "c", Cell: strings.Repeat("é", 81), Reason: "why"}
	if want := `f.csv: line 3: column "c": "` + strings.Repeat("é", 80) + `"…: why`; err.Error() != want || !errors.Is(err, connector.ErrParse) {
		t.Error(err)
	}
}

func TestLimitsTakeDefaults(t *testing.T) {
	got := connector.Limits{Rows: 5, RecordBytes: 1 << 30}.WithDefaults()
	if got.Rows != 5 || got.RecordBytes != 256<<20 || got.Columns != 20_000 || got.WithDefaults() != got {
		t.Errorf("got %+v", got)
	}
}
