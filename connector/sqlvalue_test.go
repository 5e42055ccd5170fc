package connector_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// cents has no exported field, so only its methods can store it.
type cents struct{ n int64 }

func (c cents) Value() (driver.Value, error) { return c.n, nil }

func (c *cents) Scan(src any) error {
	n, ok := src.(int64)
	if !ok && src != nil {
		return fmt.Errorf("cents cannot be a %T", src)
	}
	c.n = n
	return nil
}

// nullDecimal is shaped like the nullable type of a decimal library, whose text for NULL is empty.
type nullDecimal struct {
	Digits string
	Valid  bool
}

func (d nullDecimal) MarshalText() ([]byte, error) { return []byte(d.Digits), nil }

func (d nullDecimal) Value() (driver.Value, error) {
	if !d.Valid {
		return nil, nil
	}
	return d.Digits, nil
}

func (d *nullDecimal) Scan(src any) error {
	d.Digits, d.Valid = src.(string)
	return nil
}

// nullInstant has its methods on the pointer.
type nullInstant struct {
	Time  time.Time
	Valid bool
}

func (n *nullInstant) Value() (driver.Value, error) {
	return sql.NullTime(*n).Value()
}

func (n *nullInstant) Scan(src any) error { return (*sql.NullTime)(n).Scan(src) }

// priority is a number in a database, and a word in text.
type priority int

func (p priority) Value() (driver.Value, error) { return int64(p) * 10, nil }
func (p priority) MarshalText() ([]byte, error) { return []byte(strings.Repeat("!", int(p))), nil }

func (p *priority) Scan(src any) error {
	*p = priority(src.(int64) / 10)
	return nil
}

func (p *priority) UnmarshalText(text []byte) error {
	*p = priority(len(text))
	return nil
}

// settings stores itself as JSON, as types for a jsonb column do.
type settings struct{ Theme, Font string }

func (s settings) Value() (driver.Value, error) { return json.Marshal([]string{s.Theme, s.Font}) }

func (s *settings) Scan(src any) error {
	return json.Unmarshal(src.([]byte), &[]*string{&s.Theme, &s.Font})
}

// anyValue returns whatever it holds from Value, or fails or panics with it.
type anyValue struct{ held any }

func (v anyValue) Value() (driver.Value, error) {
	switch held := v.held.(type) {
	case error:
		return nil, held
	case func():
		held()
	}
	return v.held, nil
}

// checkStored checks the columns and cells that rows become, and that they read back the same.
func checkStored[T any](t *testing.T, rows []T, wantColumns string, wantCells ...string) {
	t.Helper()
	reader := connector.FromSlice(rows)
	columns, _ := connector.ColumnsOf(reader.Schema())
	cells, err := arrowtest.Rows(reader)
	if err != nil || fmt.Sprint(columns) != wantColumns || fmt.Sprint(cells) != fmt.Sprint(wantCells) {
		t.Errorf("%T: got %v %v, %v; want %s %v", rows, columns, cells, err, wantColumns, wantCells)
	}
	if got, err := collect[T](connector.FromSlice(rows)); err != nil || !reflect.DeepEqual(got, rows) {
		t.Errorf("%T: %v reads back as %v, %v", rows, rows, got, err)
	}
}

func TestValuersAndScannersRoundTrip(t *testing.T) {
	id := uuid.NullUUID{UUID: uuid.MustParse("f47ac10b-58cc-4372-a567-0e02b2c3d479"), Valid: true}
	idCell := `"f47ac10b-58cc-4372-a567-0e02b2c3d479"`
	type order struct {
		Price    cents
		Customer uuid.NullUUID
		Discount nullDecimal `berth:",decimal(5,2)"`
	}
	checkStored(t, []order{{cents{1999}, id, nullDecimal{"1.50", true}}, {}},
		"[{price int64} {customer string} {discount decimal(5,2)}]", "1999 | "+idCell+" | 1.50", "0 | NULL | NULL")

	type containers struct {
		Pointer *cents
		List    []cents
		Null    sql.Null[cents]
		IDs     []uuid.NullUUID
	}
	checkStored(t, []containers{{}, {&cents{1}, []cents{{2}, {3}}, sql.Null[cents]{V: cents{4}, Valid: true}, []uuid.NullUUID{{}, id}}},
		"[{pointer int64} {list array<int64>} {null int64} {ids array<string>}]", "NULL | NULL | NULL | NULL", "1 | [2, 3] | 4 | [NULL, "+idCell+"]")

	type embedding struct {
		ID int
		cents
	}
	checkStored(t, []embedding{{1, cents{5}}}, "[{id int64} {cents int64}]", "1 | 5")

	type priorities struct {
		Number priority
		Word   priority `berth:",string"`
	}
	checkStored(t, []priorities{{2, 3}}, "[{number int64} {word string}]", `20 | "!!!"`)
	checkStored(t, []struct{ S settings }{{settings{"dark", "mono"}}}, "[{s json}]", `"[\"dark\",\"mono\"]"`)

	checkStored(t, []cents{{1999}}, "[{value int64}]", "1999")
	checkStored(t, []*cents{nil, {1999}}, "[{value int64}]", "NULL", "1999")
	checkStored(t, []uuid.NullUUID{{}, id}, "[{value string}]", "NULL", idCell)
	checkStored(t, []netip.Addr{netip.IPv6Loopback()}, "[{value string}]", `"::1"`)
	checkStored(t, []nullInstant{{}, {time.Unix(0, 1).UTC(), true}}, "[{value timestamp(9)}]", "NULL", "1970-01-01T00:00:00.000000001")
	checkStored(t, []settings{{"dark", "mono"}}, "[{theme string} {font string}]", `"dark" | "mono"`)

	// With no value to go by, the column still has the type that values would give it.
	checkStored(t, []nullInstant{{}}, "[{value timestamp(6)}]", "NULL")
	checkStored(t, []cents(nil), "[{value int64}]")
}

func TestScannersRefuseWhatTheyCannotHold(t *testing.T) {
	reads[cents](t, connector.Int64.Arrow(), `[7, null]`, "[{7}]", "row 2: column \"x\", field connector_test.cents: the value is NULL")
	reads[uuid.UUID](t, connector.String.Arrow(), `[null]`, "[]", "the value is NULL")
	reads[cents](t, connector.String.Arrow(), `["7"]`, "[]", "cents cannot be a string")
	reads[priority](t, connector.Bool.Arrow(), `[true]`, "[]", "panic")
	reads[struct{ X struct{ n int } }](t, connector.JSON.Arrow(), `["{\"n\": 1}"]`, "[]", "cannot hold")
}

func TestValuesThatWouldBeLostAreRefused(t *testing.T) {
	type opaque struct{ n int }
	type hidden struct {
		Secret string `json:"-"`
	}
	type money struct {
		cents
		Currency string
	}
	for want, reader := range map[string]array.RecordReader{
		"field A: connector_test.opaque has no exported field": connector.FromSlice([]struct{ A opaque }{}),
		"field B: connector_test.opaque has no exported field": connector.FromSlice([]struct{ B []*opaque }{}),
		"field C: connector_test.hidden has no exported field": connector.FromSlice([]struct{ C hidden }{}),
		"field D: connector_test.cents has no exported field":  connector.FromSlice([]struct{ D struct{ Price cents } }{{}}),
		"field E: connector_test.opaque has no exported field": connector.FromSlice([]struct{ E map[string]any }{{map[string]any{"k": []any{opaque{1}}}}}),
		"connector_test.hidden has no exported field to hold":  connector.FromSlice([]hidden{{"s"}}),
		"field F: connector_test.money embeds":                 connector.FromSlice([]struct{ F money }{{}}),
		"row 2: column \"value\"":                              connector.FromSlice([]anyValue{{int64(1)}, {"one"}}),
		"out of stock":                                         connector.FromSlice([]anyValue{{errors.New("out of stock")}}),
		"panic":                                                connector.FromSlice([]anyValue{{func() { panic("broken") }}}),
		"does not fit decimal(3,1)": connector.FromSlice([]struct {
			G nullDecimal `berth:",decimal(3,1)"`
		}{{nullDecimal{"1.25", true}}}),
	} {
		if _, err := arrowtest.Rows(reader); !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	checkStored(t, []struct{ Set map[string]struct{} }{{map[string]struct{}{"a": {}}}}, "[{set json}]", `"{\"a\":{}}"`)
}

func TestFieldsHiddenFromJSONAreNotWritten(t *testing.T) {
	type Session struct{ Token string }
	type user struct {
		Name     string
		Password string `json:"-"`
		Hash     string `json:"-" berth:"hash"`
		Dash     string `json:"-,"` //nolint:staticcheck // To encoding/json, this tag names the field "-".
		OnChange func() `json:"-"`
		Session  `json:"-"`
	}
	checkStored(t, []user{{Name: "ann", Hash: "h", Dash: "d"}}, "[{name string} {hash string} {dash string}]", `"ann" | "h" | "d"`)

	// Such a field is still read from a table that has its column.
	type login struct {
		Name     string
		Password string `json:"-"`
	}
	stored := connector.FromSlice([]struct{ Name, Password string }{{"ann", "secret"}})
	if got := fmt.Sprint(collect[login](stored)); got != "[{ann secret}] <nil>" {
		t.Error(got)
	}
}
