package local_test

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

func TestACopiedOrMovedTextFileKeepsItsTypes(t *testing.T) {
	f := newFixture(t, local.Config{}, nil)
	f.carryOut(effects.WriteFile{Path: "a.csv", Rows: idRows("12")})
	f.carryOut(effects.WriteFile{Path: "copy/b.csv", Ref: connector.ContentRef{Resource: "a.csv"}}, effects.Move{Path: "a.csv", Destination: "moved/c.csv"})
	for _, path := range []string{"copy/b.csv", "moved/c.csv"} {
		arrowtest.Equal(t, idRows("12"), f.readSource(connector.Scan{Path: path}))
	}
}

func TestAWriteNeedsOneContentAndAFreePath(t *testing.T) {
	f := newFixture(t, local.Config{}, map[string]string{"a": "old"})
	content, ref := strings.NewReader("new"), connector.ContentRef{Resource: "a"}
	f.wantRefusal(effects.WriteFile{Path: "b"}, connector.ErrInvalid, "exactly one")
	f.wantRefusal(effects.WriteFile{Path: "b", Content: content, Ref: ref}, connector.ErrInvalid, "exactly one")
	f.wantRefusal(effects.WriteFile{Path: "b.csv", Content: content, Rows: idRows(1)}, connector.ErrInvalid, "exactly one")
	f.wantRefusal(effects.WriteFile{Path: "b", Content: content, Format: "csv"}, connector.ErrInvalid, "only with Rows")
	f.wantRefusal(effects.WriteFile{Path: "b", Ref: connector.ContentRef{Connection: "s3", Resource: "a"}}, connector.ErrInvalid, `"s3"`)
	f.wantRefusal(effects.WriteFile{Path: "a", Content: content}, connector.ErrExists, `"a"`)
	f.carryOut(effects.WriteFile{Path: "a", Content: content, Overwrite: true}, &effects.WriteFile{Path: "b", Rows: idRows(1), Format: "jsonl"})
	f.wantFile("a", "new")
	f.wantFile("b", `{"id":1}`+"\n")
	_, err := f.Preview(t.Context(), effects.WriteFile{Path: "c", Content: content}, effects.WriteFile{Path: "d", Content: content})
	f.wantKind(err, connector.ErrInvalid, "only once")
}

func TestANameThatIsTooLongIsInvalid(t *testing.T) {
	f := newFixture(t, local.Config{}, nil)
	_, err := f.Preview(t.Context(), effects.WriteFile{Path: strings.Repeat("a", 300), Content: strings.NewReader("a")})
	f.wantKind(err, connector.ErrInvalid, "too long")
}
