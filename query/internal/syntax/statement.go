package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// statement rewrites one statement. It records the effect, if any, and returns the query.
func (p *parser) statement(ts tokens) string {
	with, rest := ts.cutWith()
	if rest.at(0).is("INSERT", "UPDATE", "DELETE") && rest.index("RETURNING") >= 0 {
		p.refuse("RETURNING", "a statement gives a plan and no rows, so look at the plan's samples or its diff")
	}
	switch {
	case rest.consume("UPDATE"):
		return p.update(with, rest)
	case rest.consume("DELETE", "FROM"):
		return p.delete(with, rest)
	case ts.consume("TRUNCATE"):
		return p.truncate(ts)
	case ts.consume("ALTER"):
		p.alterTable(ts)
		return ""
	case ts.consume("DROP"):
		p.dropTable(ts)
		return ""
	case ts.at(0).is("MERGE"):
		p.refuse("MERGE", "use INSERT … ON CONFLICT, or UPDATE, DELETE and INSERT between BEGIN and COMMIT")
	case ts.at(0).is("CREATE"):
		ts = p.createTable(ts)
		if !ts.consume("AS") {
			p.fail("CREATE TABLE takes its columns from a query: CREATE TABLE connection.name AS SELECT …")
		}
	case rest.consume("INSERT"):
		ts = slices.Concat(with, p.insert(with, rest))
	}
	parts := ts.split("|>")
	if len(parts) == 0 {
		p.fail("a query is missing")
		return ""
	}
	p.requireQuery(parts[0])
	last := parts[len(parts)-1]
	switch {
	case len(parts) == 1 || p.Effect != nil: // There is no last operator, or the program has its effect already.
	case last.at(0).is("CREATE"):
		p.expectEnd(p.createTable(last))
		return p.pipe(parts[:len(parts)-1], nil)
	case last.consume("EFFECT"):
		return p.pipe(parts[:len(parts)-1], p.effect(last))
	}
	return p.query(ts)
}

// effectTarget records an effect on the path or the [connection.]table at the start of ts, and returns the tokens after it.
func (p *parser) effectTarget(kind effects.Effect, ts tokens) tokens {
	names, rest := ts.cutDottedName()
	p.Effect = &Effect{Kind: kind}
	switch {
	case ts.at(0).isString(), ts.at(0).kind == parameterToken:
		p.Effect.Path, rest = p.params.path(ts[:1]), ts[1:]
	case len(names) == 1 && strings.ContainsAny(names[0], "./"): // "a.csv"
		p.Effect.Path = names[0]
	case len(names) == 0:
		p.fail("the name of a table is missing")
	case len(names) == 1:
		p.Effect.Table = names[0]
	default:
		p.Effect.Connection, p.Effect.Table = names[0], strings.Join(names[1:], ".")
	}
	return rest
}

// targetAlias reads the alias that may follow the table of an effect, and returns it with the
// tokens after it. The default is the table's own name. keywords are the words that may come next.
func (p *parser) targetAlias(ts tokens, keywords ...string) (alias string, rest tokens) {
	hasAS := ts.at(1).isName() && ts.consume("AS")
	if hasAS || ts.at(0).isName() && !ts[0].is(keywords...) {
		return ts[0].text, ts[1:]
	}
	if p.Effect.Path != "" {
		return cmp.Or(fileStem(p.Effect.Path), p.Effect.Path), ts
	}
	return p.Effect.Table[strings.LastIndexByte(p.Effect.Table, '.')+1:], ts
}

// nameList reads names that are separated by commas. clause names the list in errors.
func (p *parser) nameList(clause string, ts tokens) (names []string) {
	for _, item := range ts.split(",") {
		if len(item) != 1 || !item[0].isName() {
			p.fail("the column list of %s may contain only names", clause)
		}
		names = append(names, item.at(0).text)
	}
	return names
}

// expectEnd fails if any tokens are left over.
func (p *parser) expectEnd(rest tokens) {
	if len(rest) > 0 {
		p.fail("the effect should have ended before %q", rest[0].text)
	}
}

// createTable reads CREATE [OR REPLACE] TABLE connection.table, and returns the tokens after it.
func (p *parser) createTable(ts tokens) tokens {
	ts.consume("CREATE")
	replace := ts.consume("OR", "REPLACE")
	if !ts.consume("TABLE") || ts.consume("IF", "NOT") {
		p.fail("CREATE takes [OR REPLACE] TABLE connection.name")
	}
	rest := p.effectTarget(effects.CreateTable{Replace: replace}, ts)
	// Any name would do for a new table, so a forgotten "dest." would put the rows in the wrong place without an error.
	if p.Effect.Connection == "" {
		p.fail("a new table needs a connection, as in local.%s, which says where its rows are stored", cmp.Or(p.Effect.Table, "name"))
	}
	return rest
}

// effect reads what follows EFFECT. It returns a SELECT operator that computes the effect's
// arguments, or nil if the effect takes the rows as they are.
func (p *parser) effect(ts tokens) tokens {
	verb := ts.at(0)
	if !verb.is("STORE", "DELETE", "COMMAND") {
		p.fail("EFFECT must be followed by STORE, DELETE or COMMAND")
		return nil
	}
	ts = p.effectTarget(nil, ts[1:])
	e := p.Effect
	onFiles := e.Table == connector.Files
	switch {
	case verb.is("COMMAND"):
		e.Kind = effects.Move{}
		if !strings.EqualFold(e.Table, "move") {
			p.record(connector.Errorf(connector.ErrUnsupported, "%s is not a command; EFFECT COMMAND supports only move", e.Table))
		}
		clauses := p.effectClauses(ts, "TARGET", "ID", "INPUT")
		args := p.arguments("INPUT", clauses["INPUT"], "destination", "overwrite")
		args["path"], args["id"] = p.requiredClause("TARGET", clauses), clauses["ID"]
		return fileEffectSelect(args)
	case verb.is("STORE") && onFiles:
		e.Kind = effects.WriteFile{}
		clauses := p.effectClauses(ts, "ID", "SET")
		args := p.arguments("SET", clauses["SET"], "path", "content", "overwrite")
		args["id"] = clauses["ID"]
		return fileEffectSelect(args)
	case verb.is("STORE"):
		e.Kind = effects.StoreRows{}
		p.expectEnd(ts)
		return nil
	case onFiles:
		e.Kind = effects.DeleteFile{}
		return fileEffectSelect(map[string]tokens{"path": p.requiredClause("ID", p.effectClauses(ts, "ID"))})
	}
	e.Kind = effects.DeleteRows{}
	key := p.requiredClause("ID", p.effectClauses(ts, "ID"))
	if len(key) == 1 && key[0].isParens() && !key[0].isQuery() {
		key = key[0].inner
	}
	return append(tokens{{kind: wordToken, text: "SELECT"}}, key...)
}

// effectClauses splits an effect at its keywords, which are optional but must come in the given
// order. A clause has at least one token, so "ID id" is the keyword ID and the column id.
func (p *parser) effectClauses(ts tokens, keywords ...string) map[string]tokens {
	clauses := map[string]tokens{}
	for i, keyword := range keywords {
		if len(ts) < 2 || !ts.consume(keyword) {
			continue
		}
		end := 1
		// After a symbol, as in a || id, a word is a column and not a keyword.
		for end < len(ts) && (!ts.isKeyword(end, keywords[i+1:]...) || ts[end-1].kind == symbolToken) {
			end++
		}
		clauses[keyword], ts = ts[:end], ts[end:]
	}
	p.expectEnd(ts)
	return clauses
}

func (p *parser) requiredClause(keyword string, clauses map[string]tokens) tokens {
	if clauses[keyword] == nil {
		p.fail("the effect needs %s and an expression", keyword)
	}
	return clauses[keyword]
}

// arguments reads (key = expression, …). The last of keys is optional, and the others are required.
func (p *parser) arguments(keyword string, ts tokens, keys ...string) map[string]tokens {
	args := map[string]tokens{}
	ok := len(ts) == 1 && ts[0].isParens()
	for _, arg := range ts.at(0).inner.split(",") {
		key, value := arg.cutArgumentName()
		ok = ok && slices.Contains(keys, key) && args[key] == nil && len(value) > 0
		args[key] = value
	}
	required, optional := keys[:len(keys)-1], keys[len(keys)-1]
	if !ok || slices.ContainsFunc(required, func(key string) bool { return args[key] == nil }) {
		p.fail("the effect needs %s (%s = … [, %s = …])", keyword, strings.Join(required, " = …, "), optional)
	}
	return args
}

// fileEffectSelect returns a SELECT operator for the columns that [Effect.Kind] describes.
func fileEffectSelect(args map[string]tokens) tokens {
	list := tokens{{kind: wordToken, text: "SELECT"}}
	for _, c := range []struct{ name, fallback, cast string }{
		{"id", "''", "::VARCHAR"}, {"path", "''", "::VARCHAR"}, {"destination", "''", "::VARCHAR"},
		{"overwrite", "FALSE", "::BOOLEAN"}, {"content", "''", ""},
	} {
		value := token{kind: sqlToken, text: c.fallback}
		if args[c.name] != nil {
			value = token{kind: groupToken, text: "(", inner: args[c.name]}
		}
		// The space in the alias keeps it from shadowing a column that a later argument uses.
		list = append(list, value, token{kind: sqlToken, text: c.cast + ` AS "effect ` + c.name + `"`}, token{kind: symbolToken, text: ","})
	}
	return list[:len(list)-1]
}
