package syntax

import (
	"cmp"
	"strings"

	"github.com/berthdata/berth/effects"
)

// A targetParser reads the table or the path that a statement changes, and holds the statement's effect.
// The parser for each kind of statement fills in the rest of that effect.
type targetParser struct {
	*firstError
	params *parameters
	effect *Effect // nil until read is called
}

// read records an effect on the path or the [connection.]table at the start of ts, and returns the tokens after it.
func (p *targetParser) read(kind effects.Effect, ts tokens) tokens {
	names, rest := ts.cutDottedName()
	p.effect = &Effect{Kind: kind}
	switch {
	case ts.at(0).isString(), ts.at(0).kind == parameterToken:
		p.effect.Path, rest = p.params.path(ts[:1]), ts[1:]
	case len(names) == 1 && strings.ContainsAny(names[0], "./"): // "a.csv"
		p.effect.Path = names[0]
	case len(names) == 0:
		p.fail("the name of a table is missing")
	case len(names) == 1:
		p.effect.Table = names[0]
	default:
		p.effect.Connection, p.effect.Table = names[0], strings.Join(names[1:], ".")
	}
	return rest
}

// alias reads the alias that may follow the table of an effect, and returns it with the
// tokens after it. The default is the table's own name. keywords are the words that may come next.
func (p *targetParser) alias(ts tokens, keywords ...string) (alias string, rest tokens) {
	hasAS := ts.at(1).isName() && ts.consume("AS")
	if hasAS || ts.at(0).isName() && !ts[0].is(keywords...) {
		return ts[0].text, ts[1:]
	}
	if p.effect.Path != "" {
		return cmp.Or(fileStem(p.effect.Path), p.effect.Path), ts
	}
	return p.effect.Table[strings.LastIndexByte(p.effect.Table, '.')+1:], ts
}
