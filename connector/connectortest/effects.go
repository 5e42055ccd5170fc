package connectortest

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// testEffects wants each effect that is claimed to work, and each other one refused.
func testEffects(s suite) {
	for _, c := range changes {
		s.test(c.name, c.source, func(p *place) {
			effect := c.effect(p, "")
			if !p.claims.claimsEffect(c.source, effect) {
				p.wantUnsupported(c.source, effect)
				return
			}
			plan := p.preview(effect)
			if item := plan.Items[0]; plan.ID == "" || item.ID != "1" || item.Kind != effect.Kind() || item.Preview == "" {
				p.Errorf("%s gave the plan %+v", effect.Kind(), plan)
			}
			p.wantState(initial())
			p.apply(plan)
			p.wantState(c.after(p))
			p.another().wantState(c.after(p))
		})
	}
	s.test("CompoundKey", pairs, func(p *place) {
		p.need(pairs, effects.UpsertRows{}, effects.DeleteRows{})
		p.do(p.filling(pairs, rowsOf(scored(1, "1a", 1), scored(1, "b", 2), scored(11, "a", 3))))
		p.do(effects.UpsertRows{Table: pairs, Rows: rowsOf(scored(1, "b", 4), scored(11, "b", 5))})
		p.do(effects.DeleteRows{Table: pairs, Keys: rowsOf(row{ID: 11, Name: "a"})})
		wantEqual(p, "the rows", sorted(p.rows(p.begin(connector.RunOptions{}), connector.Scan{Source: pairs})),
			[]row{scored(1, "1a", 1), scored(1, "b", 4), scored(11, "b", 5)})
	})
	s.test("SomeColumns", people, func(p *place) {
		p.need(people, effects.UpsertRows{})
		p.do(effects.UpsertRows{Table: people, Rows: connector.FromSlice([]struct{ Score, ID int64 }{{31, 1}})})
		want := initial()
		want.tables[people][0].Score.V = 31
		p.wantState(want)
	})
}
