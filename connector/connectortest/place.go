package connectortest

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// A place is what a [Backend] made, and a connection to it.
type place struct {
	suite
	open func() (connector.Connector, error)
	conn connector.Connector

	declared []connector.Source // as the first connection listed them
}

func (s suite) newPlace() *place {
	p := &place{suite: s, open: s.backend(s.T, Setup{
		Tables: []Table{{people, []string{"id"}, rowColumns}, {pairs, []string{"id", "name"}, rowColumns}, {keyless, nil, rowColumns}},
		Files:  initial().files,
	})}
	p = p.another()
	p.declared = p.sources()
	return p
}

// another returns the place as another process sees it.
func (p *place) another() *place {
	p.Helper()
	conn, err := p.open()
	p.must(err)
	return p.through(conn)
}

func (p *place) through(conn connector.Connector) *place {
	p.Cleanup(func() { p.must(conn.Close()) })
	return &place{p.suite, p.open, conn, p.declared}
}

func (p *place) sources() []connector.Source {
	p.Helper()
	sources, err := p.conn.Sources(p.Context())
	p.must(err)
	return sources
}

// source returns the zero value for a name that is not listed.
func (p *place) source(name string) connector.Source {
	sources := p.declared
	if name == created || sources == nil {
		sources = p.sources()
	}
	for _, source := range sources {
		if source.Name == name {
			return source
		}
	}
	return connector.Source{}
}

func (p *place) has(source string) bool { return p.source(source).Name != "" }

func (p *place) takes(source string, effect effects.Effect) bool {
	return slices.Contains(p.source(source).Effects, effect.Kind())
}

// need skips the test unless source and these kinds of effect are claimed. It fails
// the test if they are claimed and the connector does not list them.
func (p *place) need(source string, kinds ...effects.Effect) {
	p.Helper()
	if !p.claims.claimsSource(source) {
		p.Skipf("the source %q is not claimed", source)
	} else if !p.has(source) {
		p.Fatalf("the source %q is claimed, but Sources does not list it", source)
	}
	for _, kind := range kinds {
		if !p.claims.claimsEffect(source, kind) {
			p.Skipf("%s is not claimed", kind.Kind())
		} else if !p.takes(source, kind) {
			p.Fatalf("%s is claimed, but the source %q does not list it", kind.Kind(), source)
		}
	}
}

// fill gives the tables their initial rows.
func (p *place) fill() {
	p.Helper()
	if p.has(people) {
		p.do(p.filling(people, rowsOf(initial().tables[people]...)))
	}
}

// filling returns an effect that puts rows into an empty table.
func (p *place) filling(table string, rows array.RecordReader) effects.Effect {
	if p.takes(table, effects.StoreRows{}) {
		return effects.StoreRows{Table: table, Rows: rows}
	}
	return effects.AppendRows{Table: table, Rows: rows}
}

// begin starts a Run that must have freed its batches when the test ends.
func (p *place) begin(opts connector.RunOptions) connector.Run {
	p.Helper()
	opts.Allocator = arrowtest.Allocator(p.T)
	run, err := p.conn.Begin(p.Context(), opts)
	p.must(err)
	p.Cleanup(func() { p.must(run.Close()) })
	return run
}

// inRun calls use with a Run that is closed at once, and so holds no writer up.
func (p *place) inRun(use func(connector.Run)) {
	p.Helper()
	run := p.begin(connector.RunOptions{Sources: []string{}})
	use(run)
	p.must(run.Close())
}

func (p *place) applier() effects.Applier {
	p.Helper()
	applier, ok := p.conn.(effects.Applier)
	if !ok {
		p.Fatalf("%T is not an effects.Applier", p.conn)
	}
	return applier
}

func (p *place) preview(items ...effects.Effect) *effects.Plan {
	p.Helper()
	plan, err := p.applier().Preview(p.Context(), items...)
	p.must(err)
	if len(plan.Items) != len(items) {
		p.Fatalf("%d effects gave the plan:\n%s", len(items), plan)
	}
	return plan
}

// apply wants every item of plan to be applied.
func (p *place) apply(plan *effects.Plan) {
	p.Helper()
	outcomes, err := p.applier().Apply(p.Context(), plan)
	p.must(err)
	p.wantOutcomes(plan, outcomes, effects.Applied)
}

func (p *place) do(items ...effects.Effect) {
	p.Helper()
	p.apply(p.preview(items...))
}
