package main

import (
	"testing"

	"github.com/berthdata/berth/examples/internal/exampletest"
)

const want = `1. Read orders.csv
{ID:1 Customer:Ada Status:open Amount:19.99}
{ID:2 Customer:Grace Status:shipped Amount:250}
{ID:3 Customer:Edsger Status:open Amount:7.5}

2. Preview storing the open orders as Parquet
Plan …: 1 item, expires …

[1] store rows: open_orders at out/open_orders.parquet (parquet)
    rows      stored   {"id":1,"customer":"Ada","status":"open","amount":19.99}
              stored   {"id":3,"customer":"Edsger","status":"open","amount":7.5}
    writes    2 rows, …
    replaces  nothing
    columns   id int64, customer string, status string, amount float64

3. Apply the plan
applied [1] store rows: out/open_orders.parquet

4. Read the new table
{ID:1 Customer:Ada Status:open Amount:19.99}
{ID:3 Customer:Edsger Status:open Amount:7.5}
`

func TestQuickstart(t *testing.T) { exampletest.Want(t, quickstart, want) }
