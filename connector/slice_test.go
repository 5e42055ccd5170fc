package connector_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

type Audit struct {
	CreatedAt time.Time
	Status    int `berth:"status"` // hidden by everything's
}

type everything struct {
	Audit
	CustomerID uint64
	HTTPCode   *int16
	URLs       []string
	Status     status
	Score      sql.Null[float32]
	Price      connector.Number `berth:",decimal(40,2)"`
	Rate       float64          `berth:",decimal(5,3)"`
	Born       *time.Time       `berth:"birthday,date"`
	Seen       []time.Time      `berth:",array<datetime>"`
	Opens      time.Duration
	OK         bool
	Blob       []byte
	Raw        json.RawMessage
	Labels     map[string]int
	Address    struct{ City string }
	Grid       [][]*int
	Content    *connector.ContentRef
	Host       netip.Addr
}

func randomRow(r *arrowtest.Random) everything {
	day := time.Date(1+r.IntN(9998), 2, 3, 0, 0, 0, 0, time.UTC)
	return everything{
		Audit: Audit{CreatedAt: time.Unix(r.Int64N(1e9), r.Int64N(1e9))}, CustomerID: r.Uint64(),
		HTTPCode: arrowtest.Pick(r, nil, new(int16(r.Uint32()))), URLs: arrowtest.Pick(r, nil, []string{}, []string{"", "é"}),
		Status: arrowtest.Pick[status](r, "", "open"), Score: arrowtest.Pick(r, sql.Null[float32]{}, sql.Null[float32]{V: r.Float32(), Valid: true}),
		Price: connector.Number(fmt.Sprintf("-%d.50", r.Uint64())), Rate: float64(r.IntN(99999)) / 1000,
		Born: arrowtest.Pick(r, nil, &day), Seen: arrowtest.Pick(r, nil, []time.Time{{}, day}),
		Opens: time.Duration(r.IntN(86400)) * time.Second, OK: r.IntN(2) == 0, Blob: arrowtest.Pick(r, nil, []byte{}, []byte{255}),
		Raw: arrowtest.Pick(r, nil, json.RawMessage(`{"a": 1.50}`)), Labels: arrowtest.Pick(r, nil, map[string]int{"<": 1}),
		Address: struct{ City string }{"Oslo"}, Grid: arrowtest.Pick(r, nil, [][]*int{nil, {}, {nil, new(r.Int())}}),
		Content: arrowtest.Pick(r, nil, &connector.ContentRef{Connection: "c", Resource: "r", Version: "v"}), Host: netip.IPv6Loopback(),
	}
}

func TestStructsSurviveTheRoundTrip(t *testing.T) {
	r := arrowtest.New(t, 1)
	want := make([]*everything, 4200)
	for i := range want {
		want[i] = new(randomRow(r))
	}
	reader := connector.FromSlice(want)
	columns, _ := connector.ColumnsOf(reader.Schema())
	if got := fmt.Sprint(columns); got != "[{created_at timestamp(9)} {customer_id decimal(20,0)} {http_code int64} {urls array<string>} "+
		"{status string} {score float64} {price decimal(40,2)} {rate decimal(5,3)} {birthday date} {seen array<datetime(6)>} {opens time(6)} "+
		"{ok bool} {blob bytes} {raw json} {labels json} {address json} {grid array<array<int64>>} {content content_ref} {host string}]" {
		t.Errorf("the columns are %s", got)
	}
	got, err := collect[*everything](reader)
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{})); err != nil || diff != "" {
		t.Fatalf("%v\n%.2000s", err, diff)
	}
}

func TestADateIsWhatTheClockShows(t *testing.T) {
	midnight := time.Date(2024, 3, 25, 0, 0, 0, 0, time.FixedZone("", 7200))
	rows, err := arrowtest.Rows(connector.FromSlice([]struct {
		Date     time.Time `berth:",date"`
		Datetime time.Time `berth:",datetime"`
		Instant  time.Time
	}{{midnight, midnight, midnight}}))
	if got := fmt.Sprint(rows, err); got != "[2024-03-25 | 2024-03-25T00:00:00 | 2024-03-24T22:00:00] <nil>" {
		t.Error(got)
	}
}

func TestFromSliceRefuses(t *testing.T) {
	type loop []loop
	type tagged struct {
		Day   time.Time `berth:",date"`
		Price float64   `berth:",decimal(4,2)"`
		Count uint64    `berth:",int64"`
	}
	for want, reader := range map[string]array.RecordReader{
		`row 2: column "price", field Price: "1.239" does not fit decimal(4,2)`: connector.FromSlice([]tagged{{}, {Price: 1.239}}),
		"does not fit date":         connector.FromSlice([]tagged{{Day: time.Unix(1, 0).UTC()}}),
		"does not fit int64":        connector.FromSlice([]tagged{{Count: math.MaxUint64}}),
		"does not fit timestamp(9)": connector.FromSlice([]time.Time{time.Unix(0, 1), {}}),
		"25h0m0s does not fit time": connector.FromSlice([]time.Duration{25 * time.Hour}),
		`row 2: column "value", field []string: "\xc3" is not UTF-8`: connector.FromSlice([][]string{{}, {"a", "\xc3", "\xa9"}}),
		"is not JSON":                       connector.FromSlice([]json.RawMessage{[]byte("{")}),
		"row 2 is a nil pointer":            connector.FromSlice([]*tagged{{}, nil}),
		"(connector.Number) needs its":      connector.FromSlice([]connector.Number{}),
		"(connector_test.loop) needs":       connector.FromSlice([]loop{}),
		"embed connector_test.Audit itself": connector.FromSlice([]struct{ *Audit }{}),
		"no exported field":                 connector.FromSlice([]struct{ id int }{{1}}),
		`are both column "user_id"`:         connector.FromSlice([]struct{ UserID, UserId int }{}), //nolint:revive // The clash is the point.
		"cannot be written as date": connector.FromSlice([]struct {
			X bool `berth:",date"`
		}{}),
	} {
		if _, err := arrowtest.Rows(reader); !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

type order struct {
	ID, CustomerID int64
	Status, Note   string
	Amount         connector.Number `berth:",decimal(12,2)"`
	Discount       *float64
	Paid           bool
	Day            time.Time `berth:",date"`
	At             time.Time
}

func orders(n int) []order {
	rows := make([]order, n)
	for i := range rows {
		rows[i] = order{
			int64(i), int64(i % 9973), "open", fmt.Sprint("a note about order ", i), connector.Number(fmt.Sprint(i%100000, ".25")),
			nil, i%3 == 0, time.Unix(int64(i%9000)*86400, 0).UTC(), time.Unix(int64(i), 0),
		}
		if i%10 > 0 {
			rows[i].Discount = new(float64(i))
		}
	}
	return rows
}

func BenchmarkFromSlice(b *testing.B) {
	rows := orders(3_000_000)
	for b.Loop() {
		reader := connector.FromSlice(rows)
		for reader.Next() {
		}
		reader.Release()
	}
}

func BenchmarkRows(b *testing.B) {
	var batches []arrow.RecordBatch
	source := connector.FromSlice(orders(100_000))
	for source.Next() {
		source.RecordBatch().Retain()
		batches = append(batches, source.RecordBatch())
	}
	batches = slices.Repeat(batches, 30) // As in a scan, few rows are in memory at once.
	for b.Loop() {
		for _, err := range connector.Rows[order](arrowtest.Reader(b, source.Schema(), batches...)) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
