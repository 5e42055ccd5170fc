package query_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/query"
)

// money is a decimal type, whose Value is text and has a pointer receiver.
type money struct{ digits string }

func (m *money) Value() (driver.Value, error) {
	switch {
	case m == nil:
		return "0.25", nil
	case m.digits == "":
		return nil, errors.New("no amount")
	}
	return m.digits, nil
}

// level is a byte with a Value method, so a slice of it is a list and not a BLOB.
type level uint8

func (l level) Value() (driver.Value, error) { return int64(l) + 10, nil }

type endless struct{}

func (e endless) Value() (driver.Value, error) { return e, nil }

func TestValuersAndPointersAsParameters(t *testing.T) {
	p, id := shop(t), uuid.MustParse("6ba7b810-9dad-11d1-80b4-00c04fd430c8")
	p.opts.Params = query.Params{
		"name": sql.NullString{String: "log", Valid: true}, "null": sql.NullInt64{}, "generic": sql.Null[float64]{V: 1.5, Valid: true},
		"time": sql.NullTime{Time: time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC), Valid: true},
		"uuid": id, "uuids": []uuid.UUID{id}, "noUUID": (*uuid.UUID)(nil), "pointer": new(new(7)), "nilPointer": (*string)(nil),
		"amount": money{"5.50"}, "amounts": []*money{{"7.00"}, nil}, "levels": []level{0, 1}, "ids": []sql.NullInt64{{Int64: 12, Valid: true}, {}},
		"failing": money{}, "endless": endless{}, "tooFine": money{"5.504"},
	}
	p.want("SELECT @name a, @null IS NULL b, @generic c, year(@time) d, @pointer e, @nilPointer IS NULL f, @noUUID IS NULL g", "a,b,c,d,e,f,g; log,true,1.5,2024,7,true,true")
	p.want("SELECT @uuid u, @uuid IN @uuids found", "u,found; "+id.String()+",true")
	p.want("SELECT id FROM orders WHERE amount = @amount", "id; 10")
	p.want("SELECT id FROM orders WHERE amount IN @amounts", "id; 12; 13")
	p.want("SELECT id FROM orders WHERE id IN @levels OR id IN @ids", "id; 10; 11; 12")
	p.want("SELECT what FROM '{{ name }}.csv'", "what; start")
	p.refuses("SELECT @failing", connector.ErrInvalid, "no amount")
	p.refuses("SELECT @endless", connector.ErrInvalid, "refers to itself")
	p.refuses("FROM orders WHERE amount = @tooFine", connector.ErrInvalid, "rounded")
}
