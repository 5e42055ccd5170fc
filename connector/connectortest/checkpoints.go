package connectortest

import (
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// replacing is [suite.test] for a connector that takes [effects.ReplaceRows].
func (s suite) replacing(name string, test func(*place)) {
	s.test(name, people, func(p *place) {
		p.need(people, effects.ReplaceRows{})
		test(p)
	})
}

func (p *place) checkpointer() effects.Checkpointer {
	p.Helper()
	c, ok := p.conn.(effects.Checkpointer)
	if !ok {
		p.Fatalf("%T is not an effects.Checkpointer", p.conn)
	}
	return c
}

func (p *place) wantCheckpoint(table, text string) effects.Checkpoint {
	p.Helper()
	c, err := p.checkpointer().Checkpoint(p.Context(), table)
	if p.must(err); c.Text != text || c.Version == "" {
		p.Fatalf("the checkpoint is %.40q at version %q, want %.40q", c.Text, c.Version, text)
	}
	return c
}

// testCheckpoints wants a checkpoint to come with its rows, and to stay until the next.
func testCheckpoints(s suite) {
	s.replacing("Lasts", func(p *place) {
		p.wantCheckpoint(people, "")
		large := strings.Repeat("it's \x00\xff\\", 70_000)
		plan := p.preview(effects.ReplaceRows{Table: people, Checkpoint: large})
		p.wantCheckpoint(people, "")
		p.apply(plan)
		p.wantState(initial())
		if c := p.another().wantCheckpoint(people, large); c.Version != p.version(people) {
			p.Errorf("the checkpoint has the version %s, and a read %s", c.Version, p.version(people))
		}
		p.do(effects.ReplaceRows{Table: people, Checkpoint: "second"}, effects.ReplaceRows{Table: created, Rows: rowsOf(), Checkpoint: "other"})
		for _, effect := range []effects.Effect{
			effects.ReplaceRows{Table: people, Rows: rowsOf(newcomer)},
			effects.DeleteRows{Table: people, Where: connector.Eq("id", 1)},
			effects.CompactTable{Table: people},
			effects.CreateTable{Table: people, Rows: widerRows(), Replace: true},
		} {
			if p.takes(people, effect) {
				p.do(effect)
				_, replaces := effect.(effects.CreateTable)
				if c := p.wantCheckpoint(people, "second"); c.Replaced != replaces {
					p.Errorf("after %s, Replaced is %v", effect.Kind(), c.Replaced)
				}
			}
		}
		p.do(effects.ReplaceRows{Table: people, Checkpoint: "third"})
		if p.wantCheckpoint(people, "third").Replaced {
			p.Errorf("the next checkpoint has not cleared Replaced")
		}
		p.wantCheckpoint(created, "other")
	})
	s.replacing("NewTable", func(p *place) {
		absent := p.wantCheckpoint(created, "")
		if absent.Columns != nil {
			p.Errorf("a table that does not exist has the columns %v", absent.Columns)
		}
		p.wantRefused(connector.ErrNotFound, effects.ReplaceRows{Table: created, Checkpoint: "no columns"})
		first := func(text string) effects.Effect {
			return effects.ReplaceRows{Table: created, Where: connector.Eq("id", 5), Rows: rowsOf(newcomer, newcomer), Checkpoint: text, IfVersion: absent.Version}
		}
		late := p.preview(first("late"))
		p.another().do(first("first"))
		p.wantConflict(late)
		p.wantStale(first("later"))
		wantEqual(p, "the rows", p.state().tables[created], []row{newcomer, newcomer})
		c := p.wantCheckpoint(created, "first")
		wantEqual(p, "the columns", c.Columns, rowColumns)

		p.do(effects.ReplaceRows{Table: created, Checkpoint: "second", IfVersion: c.Version})
		p.wantStale(effects.ReplaceRows{Table: created, Checkpoint: "third", IfVersion: c.Version})
		p.wantCheckpoint(created, "second")
	})
	s.replacing("Claim", func(p *place) {
		mine, rival := p.checkpointer(), p.another().checkpointer()
		claim, err := mine.Claim(p.Context(), people)
		p.must(err)
		for _, c := range []effects.Checkpointer{mine, rival} {
			_, err = c.Claim(p.Context(), people)
			p.wantError("a second claim", err, connector.ErrConflict)
		}
		other, err := rival.Claim(p.Context(), "it's another/name")
		p.must(err)
		p.another().do(effects.ReplaceRows{Table: people, Checkpoint: "claimed"})
		p.must(other.Close())
		p.must(claim.Close())
		claim, err = rival.Claim(p.Context(), people)
		p.must(err)
		p.must(claim.Close())
	})
}
