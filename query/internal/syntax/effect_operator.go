package syntax

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// An effectParser reads the pipe operator EFFECT.
type effectParser struct {
	clauseReader
	target *targetParser
}

// effect reads what follows EFFECT. It returns a SELECT operator that computes the effect's
// arguments, or nil if the effect takes the rows as they are.
func (p *effectParser) effect(ts tokens) tokens {
	verb := ts.at(0)
	if !verb.is("STORE", "DELETE", "COMMAND") {
		p.fail("EFFECT must be followed by STORE, DELETE or COMMAND")
		return nil
	}
	ts = p.target.read(nil, ts[1:])
	e := p.target.effect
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
func (p *effectParser) effectClauses(ts tokens, keywords ...string) map[string]tokens {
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

func (p *effectParser) requiredClause(keyword string, clauses map[string]tokens) tokens {
	if clauses[keyword] == nil {
		p.fail("the effect needs %s and an expression", keyword)
	}
	return clauses[keyword]
}

// arguments reads (key = expression, …). The last of keys is optional, and the others are required.
func (p *effectParser) arguments(keyword string, ts tokens, keys ...string) map[string]tokens {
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
