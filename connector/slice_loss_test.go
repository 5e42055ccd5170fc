package connector_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
)

type binaryLabel struct{ text string }

func (l binaryLabel) MarshalText() ([]byte, error) { return []byte(l.text), nil }

func TestFromSliceRefusesTextInJSONThatIsNotUTF8(t *testing.T) {
	const bad = "a\xffb"
	store := func(value any) error {
		rows := connector.FromSlice([]struct{ V map[string]any }{{map[string]any{"k": value}}})
		defer rows.Release()
		rows.Next()
		return rows.Err()
	}
	for _, value := range []any{bad, new(bad), []string{bad}, map[string]int{bad: 1}, struct{ S string }{bad}, binaryLabel{bad}} {
		if err := store(value); !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), "UTF-8") {
			t.Errorf("%#v: got %v, want a refusal", value, err)
		}
	}
	for _, value := range []any{"a\ufffdb", `\ufffd`, []byte(bad), []*binaryLabel{nil, {"\ufffd"}}} {
		if err := store(value); err != nil {
			t.Errorf("%#v: %v", value, err)
		}
	}
}

func TestADurationTaggedAsAStringKeepsItsUnit(t *testing.T) {
	type row struct {
		Took time.Duration `berth:",string"`
	}
	var got []string
	for text, err := range connector.Rows[string](connector.FromSlice([]row{{90 * time.Second}, {-26*time.Hour - 1500*time.Millisecond}})) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, text)
	}
	if want := []string{"00:01:30", "-26:00:01.500"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFilterOnANestedFieldIsRefusedWithAdvice(t *testing.T) {
	for _, filter := range []string{"o.email = 'a'", `"o"."email" = 'a'`, "l[1] = 2", "o->>'email' = 'a'"} {
		if _, err := connector.ParseFilter(filter); err == nil || !strings.Contains(err.Error(), "only top-level columns") {
			t.Errorf("%s: got %v", filter, err)
		}
	}
}

func TestAListOfTimesGetsNanosecondsIfOneNeedsThem(t *testing.T) {
	rows := connector.FromSlice([][]time.Time{{time.Unix(1, 0)}, {time.Unix(2, 1)}})
	defer rows.Release()
	columns, err := connector.ColumnsOf(rows.Schema())
	if want := connector.Array(connector.Timestamp.WithDigits(9)); err != nil || columns[0].Type != want {
		t.Errorf("got %v, %v; want %s", columns, err, want)
	}
}
