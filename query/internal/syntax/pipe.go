package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berthdata/berth/internal/text/suggest"
)

var operators = strings.Fields("WHERE SELECT EXTEND SET DROP RENAME JOIN AGGREGATE DISTINCT ORDER LIMIT AS INFER SERIALIZE EFFECT CREATE")

// query spells tokens that may be a pipe.
func (p *parser) query(ts tokens) string {
	if ts.index("|>") < 0 {
		return p.sql(ts)
	}
	return p.pipe(ts.split("|>"), nil)
}

// pipe spells a query and its operators. If there is a last one, which is an
// effect, it gives the columns that are selected in the end.
func (p *parser) pipe(stages []tokens, last tokens) string {
	with, head := stages[0].cutWith()
	b := &block{parser: p, with: p.sql(with), sorted: head.index("ORDER") >= 0}
	if head.at(0).is("FROM") && head.index(clauses...) < 0 && !head.mentions("SAMPLE") {
		b.from, b.aliases = p.spell(head[1:], true)
		b.commas = head.index(",") >= 0
	} else {
		b.from = "(" + p.sql(head) + ")"
	}
	stages = stages[1:]
	if last != nil {
		stages = append(slices.Clip(stages), last)
	}
	if head.index(clauses...) >= 0 {
		b.requireClear(stages)
	}
	for i, stage := range stages {
		b.later = stages[i:]
		b.requireOneOperator(stage)
		b.applyInOrder(stage)
	}
	return b.with + " " + b.selecting(b.star())
}

// requireOneOperator refuses a clause that lacks its |>, which later operators would get before.
func (p *parser) requireOneOperator(stage tokens) {
	for i := 1; i < len(stage); i++ {
		own := stage[i-1].is("WITHIN") || stage[0].is("LIMIT") && stage[i].is("OFFSET") ||
			stage[0].is("AGGREGATE") && (stage[i].is("GROUP") || stage[i-1].is("AND"))
		if stage.keyword(i, clauses...) && !own {
			p.fail("%s cannot be a part of %s: each operator starts with |>", strings.ToUpper(stage[i].text), strings.ToUpper(stage[0].text))
		}
	}
}

func (b *block) apply(stage tokens) {
	switch {
	case stage.take("WHERE"):
		b.filter(stage)
	case stage.take("SELECT"):
		b.reshape(b.selectList(stage), "")
	case stage.take("EXTEND"):
		b.extend(stage)
	case stage.take("SET"):
		b.settle()
		b.nest("* REPLACE (" + b.each(stage, b.assignment) + ")")
	case stage.take("DROP"):
		b.nest("* EXCLUDE (" + b.sql(stage) + ")")
	case stage.take("RENAME"):
		b.rename(stage)
	case stage.at(0).is(joinWords...):
		b.joinTo(stage)
	case stage.take("AGGREGATE"):
		b.aggregate(stage)
	case len(stage) == 1 && stage.take("DISTINCT"):
		b.distinct()
	case stage.take("ORDER", "BY"):
		b.flatten()
		b.order, b.sorted = " ORDER BY "+b.sql(stage), true
	case stage.take("LIMIT"):
		b.flatten()
		b.limit = " LIMIT " + b.sql(stage)
	case len(stage) == 2 && stage[1].isName() && stage.take("AS"):
		b.reshape(b.star(), "")
		b.from, b.aliases = b.from+" AS "+Name(stage[0].text), []string{stage[0].text}
		b.requireClear(b.later[1:])
	case stage.take("INFER"):
		b.infer(stage)
	case stage.take("SERIALIZE"):
		b.serialize(stage)
	case stage.at(0).is("EFFECT", "CREATE"):
		b.fail("%s can only end a program", strings.ToUpper(stage[0].text))
	default:
		b.fail("|> is followed by %q, which does not make an operator%s", stage.at(0).text, suggest.Hint(stage.at(0).text, operators))
	}
}

// each spells the items of a list.
func (p *parser) each(list tokens, spell func(tokens) string) string {
	var items []string
	for _, item := range list.split(",") {
		items = append(items, spell(item))
	}
	return strings.Join(items, ", ")
}

func (b *block) filter(condition tokens) {
	if condition.hasWindow() {
		b.settle()
		b.qualify = " QUALIFY " + b.sql(condition)
		b.carry("*", b.later)
		return
	}
	b.flatten()
	b.where, b.tested = append(b.where, "("+b.sql(condition)+")"), append(b.tested, condition.bareNames()...)
}

func (b *block) extend(list tokens) {
	sql := b.selectList(list)
	for _, item := range list.split(",") {
		if _, alias := item.aliased(); alias != "" {
			b.requireNew(alias, useSet)
		}
	}
	b.nest("*, " + sql)
}

func (b *block) assignment(item tokens) string {
	if !item.at(0).isName() || !item.at(1).is("=") {
		b.fail("SET takes column = expression")
		return ""
	}
	b.requireOne(Name(item[0].text))
	return b.sql(item[2:]) + " AS " + Name(item[0].text)
}

// distinct ends the aliases if they are carried, or their columns would count too.
func (b *block) distinct() {
	if b.settle(); len(b.carried) > 0 {
		b.reshape("DISTINCT "+b.star(), "")
	} else {
		b.nest("DISTINCT *")
	}
}

func (b *block) rename(list tokens) {
	b.settle()
	var aliases []string
	freed := map[string]bool{}
	sql := b.each(list, func(item tokens) string {
		if len(item) == 2 {
			item = tokens{item[0], {kind: word, text: "AS"}, item[1]}
		}
		old, alias := item.aliased()
		if alias == "" {
			b.fail("RENAME takes column AS name")
		}
		b.requireOne(b.sql(old))
		aliases, freed[strings.ToLower(old.at(len(old)-1).text)] = append(aliases, alias), true
		return b.sql(old) + " AS " + Name(alias)
	})
	for _, alias := range aliases {
		if !freed[strings.ToLower(alias)] {
			b.requireNew(alias, useSet)
		}
	}
	b.nest("* RENAME (" + sql + ")")
}

func (b *block) joinTo(stage tokens) {
	if len(b.where) > 0 || b.order != "" || b.limit != "" || b.commas {
		b.carry("*", b.later)
	}
	sql, aliases := b.spell(stage, false)
	b.from, b.aliases, b.sorted = b.from+" "+sql, append(b.aliases, aliases...), false
}

// infer spells "task INPUT (columns) AS name".
func (b *block) infer(stage tokens) {
	if len(stage) != 5 || !stage[0].isName() || !stage[1].is("INPUT") || !stage[2].isParens() || !stage[3].is("AS") || !stage[4].isName() {
		b.fail("INFER takes `task` INPUT (columns) AS name")
		return
	}
	inputs := b.each(stage[2].inner, func(item tokens) string {
		value, alias := item.aliased()
		if names, rest := value.dotted(); alias == "" && len(rest) == 0 && len(names) > 0 {
			alias = names[len(names)-1]
		} else if alias == "" {
			b.fail("an INPUT of INFER that is not a column needs AS and a name")
		}
		return Name(alias) + " := " + b.sql(value)
	})
	b.settle()
	b.requireNew(stage[4].text, useSet)
	b.Tasks = append(b.Tasks, stage[0].text)
	b.nest("*, " + TaskName(len(b.Tasks)-1) + "(struct_pack(" + inputs + ")) AS " + Name(stage[4].text))
}

// serialize spells "format [AS name]".
func (b *block) serialize(stage tokens) {
	format, alias := stage.aliased()
	if len(format) != 1 || !format[0].isName() && !format[0].isText() {
		b.fail("SERIALIZE takes a format and perhaps a name, as in SERIALIZE csv AS content")
		return
	}
	source := b.source(Source{Serialize: b.with + " " + b.selecting(b.star()), Format: strings.ToLower(format[0].text)})
	b.restart("(SELECT content AS " + Name(cmp.Or(alias, "content")) + " FROM " + source + ")")
}
