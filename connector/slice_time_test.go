package connector_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

func TestATagWithDigitsTruncatesTimes(t *testing.T) {
	type row struct {
		Micros time.Time     `berth:",timestamp(6)"`
		Millis *time.Time    `berth:",timestamp(3)"`
		Open   time.Time     `berth:",timestamp"`
		Clock  time.Time     `berth:",datetime(6)"`
		List   []time.Time   `berth:",array<timestamp(3)>"`
		Of     time.Duration `berth:",time(3)"`
	}
	at := time.Date(1969, 12, 31, 23, 59, 59, 999_999_999, time.FixedZone("", 3600)) // Truncation goes towards the past.
	rows, err := collect[[]any](connector.FromSlice([]row{{at, &at, at, at, []time.Time{at}, 24*time.Hour - 1}}))
	const want = `[["1969-12-31T22:59:59.999999Z","1969-12-31T22:59:59.999Z","1969-12-31T22:59:59.999999999Z",` +
		`"1969-12-31T23:59:59.999999",["1969-12-31T22:59:59.999Z"],"23:59:59.999"]]`
	if got, _ := json.Marshal(rows); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := collect[[]any](connector.FromSlice([]row{{Of: -1}})); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("a negative time of day gave %v", err)
	}
}

func TestAnEffectSaysWhichTagATimeNeeds(t *testing.T) {
	type tagged struct {
		At    time.Time `berth:"at,timestamp(6)"`
		Clock time.Time `berth:"clock,datetime(3)"`
	}
	type lacksDigits struct {
		At    time.Time
		Clock time.Time `berth:"clock,datetime(3)"`
	}
	type lacksKind struct {
		At    time.Time `berth:"at,timestamp(6)"`
		Clock time.Time
	}
	now, whole := time.Unix(1_700_000_000, 123_456_789), time.Unix(1_700_000_000, 0)
	for _, table := range []local.Table{{Path: "t.parquet"}, {Path: "t.csv"}, {Path: "parts/*.parquet"}, {Path: "ice", Format: "iceberg"}} {
		conn, err := local.Open(local.Config{Root: t.TempDir(), Tables: map[string]local.Table{"t": table}})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		for _, test := range []struct {
			rows array.RecordReader
			want string
		}{
			{connector.FromSlice([]tagged{{now, now}}), "<nil>"},
			{connector.FromSlice([]tagged{{now, now}}), "<nil>"},
			{connector.FromSlice([]lacksDigits{{whole, now}}), "<nil>"},
			{connector.FromSlice([]lacksDigits{{now, now}}), "give the field the tag `berth:\"at,timestamp(6)\"`"},
			{connector.FromSlice([]lacksKind{{now, whole}}), "give the field the tag `berth:\"clock,datetime("},
		} {
			_, err := effects.Do(t.Context(), conn, func(context.Context, connector.Run) (effects.Effect, error) {
				return effects.AppendRows{Table: "t", Rows: test.rows}, nil
			})
			if !strings.Contains(fmt.Sprint(err), test.want) || err != nil && !errors.Is(err, connector.ErrInvalid) {
				t.Errorf("%s: got %v, want %s", table.Path, err, test.want)
			}
		}
	}
}
