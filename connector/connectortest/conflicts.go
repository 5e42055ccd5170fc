package connectortest

import (
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// testConflicts wants an effect to fail when another writer came first, and to
// leave things as that writer did.
func testConflicts(s suite) {
	s.group("AfterPreview", func(s suite) {
		s.eachChange(func(p *place, c change) {
			plan, rival := p.preview(c.effect(p, "")), p.another()
			if c.fresh { // Even the same content is another's work.
				rival.do(c.effect(rival, ""))
			} else {
				rival.disturb(c.source)
			}
			left := rival.state()
			p.wantConflict(plan)
			p.wantState(left)
		})
	})
	s.group("IfVersion", func(s suite) {
		versioned := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.fresh }) // What is new has no version.
		s.eachChangeOf(versioned, func(p *place, c change) {
			stale := p.version(c.source)
			p.another().disturb(c.source)
			p.wantStale(c.effect(p, stale))
			p.do(c.effect(p, p.version(c.source)))
		})
	})
	s.test("RowsOfTheSameTable", people, func(p *place) {
		p.need(people, effects.UpsertRows{})
		rows, err := p.begin(connector.RunOptions{}).Read(p.Context(), connector.Scan{Source: people})
		p.must(err)
		p.another().disturb(people)
		p.wantStale(effects.UpsertRows{Table: people, Rows: rows})
	})
}

// wantStale takes a conflict from Preview or from Apply.
func (p *place) wantStale(effect effects.Effect) {
	p.Helper()
	left := p.state()
	if plan, err := p.applier().Preview(p.Context(), effect); err != nil {
		p.wantError("previewing on a stale version", err, connector.ErrConflict)
	} else {
		p.wantConflict(plan)
	}
	p.wantState(left)
}

func (p *place) wantConflict(plan *effects.Plan) {
	p.Helper()
	outcomes, err := p.applier().Apply(p.Context(), plan)
	p.wantError("Apply", err, connector.ErrConflict)
	p.wantOutcomes(plan, outcomes, effects.Failed)
	if o := outcomes[0]; !o.Conflict || o.Reason == "" {
		p.Errorf("the outcome %+v does not tell of the conflict", o)
	}
}
