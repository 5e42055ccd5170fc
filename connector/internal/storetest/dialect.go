package storetest

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// testDialect checks that rows which replace a text object are written in its dialect.
func testDialect(p *place) {
	type row struct {
		Name  string
		Price float64
	}
	p.put("prices.csv", "name;price\r\nAnn;1,5\r\n")
	conn := p.open(p.Addr)
	write := effects.WriteFile{Path: "prices.csv", Rows: connector.FromSlice([]row{{"Bo", 2.5}}), Overwrite: true}
	_ = WantApply(p, conn, Preview(p, conn, write), effects.Applied)
	p.wantContent(conn, "prices.csv", "name;price\r\nBo;2,5\r\n")
}
