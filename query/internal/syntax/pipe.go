package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berthdata/berth/internal/text/suggest"
)

// operatorNames are the suggestions for a misspelled operator.
var operatorNames = strings.Fields("WHERE SELECT EXTEND SET DROP RENAME JOIN AGGREGATE DISTINCT ORDER LIMIT AS INFER SERIALIZE EFFECT CREATE")

// query rewrites a query, which may be followed by pipe operators.
func (r *rewriter) query(ts tokens) string {
	if ts.index("|>") < 0 {
		return r.rewrite(ts)
	}
	return r.pipe(ts.split("|>"), nil)
}

// pipe rewrites parts, which are a query and the operators that follow it. If finalSelect is
// not nil, it is one more operator, which selects the arguments of an effect.
func (r *rewriter) pipe(parts []tokens, finalSelect tokens) string {
	with, query := parts[0].cutWith()
	operators := parts[1:]
	if finalSelect != nil {
		operators = append(slices.Clip(operators), finalSelect)
	}
	b := &selectBuilder{rewriter: r, with: r.rewrite(with), sorted: query.index("ORDER") >= 0}
	hasClauses := query.index(clauseKeywords...) >= 0
	if query.at(0).is("FROM") && !hasClauses && !query.mentions("SAMPLE") {
		// A bare FROM clause needs no subquery, so its aliases stay visible.
		b.from, b.aliases = r.rewriteClause(query[1:], startsWithTable)
		b.fromHasComma = query.index(",") >= 0
	} else {
		b.from = "(" + r.rewrite(query) + ")"
	}
	if hasClauses {
		b.requireUnambiguousNames(operators)
	}
	for i, operator := range operators {
		b.remaining = operators[i:]
		r.requireOneOperator(operator)
		b.applyKeepingOrder(operator)
	}
	return b.with + " " + b.sql(b.star(), "")
}

// requireOneOperator refuses a clause without its own |>, as in |> WHERE a LIMIT 1. Copied into
// the SELECT, that clause could end up being applied after the operators that follow it.
func (r *rewriter) requireOneOperator(operator tokens) {
	for i := 1; i < len(operator); i++ {
		name, previous, word := operator[0], operator[i-1], operator[i]
		isOffsetOfLimit := name.is("LIMIT") && word.is("OFFSET")
		isGroupingOfAggregate := name.is("AGGREGATE") && (word.is("GROUP") || previous.is("AND")) // GROUP AND ORDER BY
		belongsToOperator := previous.is("WITHIN") || isOffsetOfLimit || isGroupingOfAggregate
		if operator.isKeyword(i, clauseKeywords...) && !belongsToOperator {
			r.fail("%s cannot be a part of %s: each operator starts with |>", strings.ToUpper(word.text), strings.ToUpper(name.text))
		}
	}
}

// apply adds one operator, given as the tokens after its |>. To nest, in the methods that it
// calls, is to make the SELECT so far the subquery of a new one; see [selectBuilder].
func (b *selectBuilder) apply(operator tokens) {
	switch {
	case operator.consume("WHERE"):
		b.filter(operator)
	case operator.consume("SELECT"):
		b.project(b.selectList(operator), "")
	case operator.consume("EXTEND"):
		b.extend(operator)
	case operator.consume("SET"):
		b.nestIfOrderedOrLimited()
		b.nestWithColumns("* REPLACE (" + b.rewriteList(operator, b.assignment) + ")")
	case operator.consume("DROP"):
		b.nestWithColumns("* EXCLUDE (" + b.rewrite(operator) + ")")
	case operator.consume("RENAME"):
		b.rename(operator)
	case operator.at(0).is(joinKeywords...):
		b.join(operator)
	case operator.consume("AGGREGATE"):
		b.aggregate(operator)
	case len(operator) == 1 && operator.consume("DISTINCT"):
		b.distinct()
	case operator.consume("ORDER", "BY"):
		b.nestIfLimited()
		b.orderBy, b.sorted = " ORDER BY "+b.rewrite(operator), true
	case operator.consume("LIMIT"):
		b.nestIfLimited()
		b.limit = " LIMIT " + b.rewrite(operator)
	case len(operator) == 2 && operator[1].isName() && operator.consume("AS"):
		b.alias(operator[0].text)
	case operator.consume("INFER"):
		b.infer(operator)
	case operator.consume("SERIALIZE"):
		b.serialize(operator)
	case operator.at(0).is("EFFECT", "CREATE"):
		b.fail("%s can only end a program", strings.ToUpper(operator[0].text))
	default:
		b.fail("|> is followed by %q, which does not make an operator%s", operator.at(0).text, suggest.Hint(operator.at(0).text, operatorNames))
	}
}

// rewriteList rewrites each item of a comma-separated list.
func (r *rewriter) rewriteList(list tokens, rewriteItem func(tokens) string) string {
	var items []string
	for _, item := range list.split(",") {
		items = append(items, rewriteItem(item))
	}
	return strings.Join(items, ", ")
}

// filter applies WHERE. A condition with a window function becomes a QUALIFY clause.
func (b *selectBuilder) filter(condition tokens) {
	if condition.hasWindow() {
		b.nestIfOrderedOrLimited()
		b.qualify = " QUALIFY " + b.rewrite(condition)
		b.nest()
		return
	}
	b.nestIfLimited()
	b.where = append(b.where, "("+b.rewrite(condition)+")")
	b.whereNames = append(b.whereNames, condition.bareNames()...)
}

func (b *selectBuilder) extend(list tokens) {
	sql := b.selectList(list)
	for _, item := range list.split(",") {
		if _, alias := item.cutAlias(); alias != "" {
			b.requireNewColumn(alias, adviceToUseSet)
		}
	}
	b.nestWithColumns("*, " + sql)
}

// assignment rewrites one "column = expression" of SET as an item of REPLACE.
func (b *selectBuilder) assignment(item tokens) string {
	if !item.at(0).isName() || !item.at(1).is("=") {
		b.fail("each item of SET must have the form column = expression")
		return ""
	}
	b.requireColumn(QuoteName(item[0].text))
	return b.rewrite(item[2:]) + " AS " + QuoteName(item[0].text)
}

// distinct applies DISTINCT. It drops any hidden columns, which would take part in the comparison.
func (b *selectBuilder) distinct() {
	b.nestIfOrderedOrLimited()
	if len(b.hiddenColumns) > 0 {
		b.project("DISTINCT "+b.star(), "")
	} else {
		b.nestWithColumns("DISTINCT *")
	}
}

func (b *selectBuilder) rename(list tokens) {
	b.nestIfOrderedOrLimited()
	var newNames []string
	oldNames := map[string]bool{} // these become free, so that two columns can swap their names
	sql := b.rewriteList(list, func(item tokens) string {
		if len(item) == 2 { // AS is optional.
			item = tokens{item[0], {kind: wordToken, text: "AS"}, item[1]}
		}
		old, alias := item.cutAlias()
		if alias == "" {
			b.fail("each item of RENAME must have the form column AS name")
		}
		b.requireColumn(b.rewrite(old))
		newNames = append(newNames, alias)
		oldNames[strings.ToLower(old.at(len(old)-1).text)] = true
		return b.rewrite(old) + " AS " + QuoteName(alias)
	})
	for _, alias := range newNames {
		if !oldNames[strings.ToLower(alias)] {
			b.requireNewColumn(alias, adviceToUseSet)
		}
	}
	b.nestWithColumns("* RENAME (" + sql + ")")
}

// join adds a join to the FROM clause. Any clause that must apply before the join is nested first.
func (b *selectBuilder) join(operator tokens) {
	if len(b.where) > 0 || b.orderBy != "" || b.limit != "" || b.fromHasComma {
		b.nest()
	}
	sql, aliases := b.rewriteClause(operator, startsWithOther)
	b.from += " " + sql
	b.aliases = append(b.aliases, aliases...)
	b.sorted = false
}

// alias applies AS name, which replaces the aliases of all tables so far.
func (b *selectBuilder) alias(name string) {
	b.project(b.star(), "")
	b.from += " AS " + QuoteName(name)
	b.aliases = []string{name}
	b.requireUnambiguousNames(b.remaining[1:])
}

// infer applies INFER task INPUT (columns) AS name.
func (b *selectBuilder) infer(operator tokens) {
	isWellFormed := len(operator) == 5 && operator[0].isName() &&
		operator[1].is("INPUT") && operator[2].isParens() &&
		operator[3].is("AS") && operator[4].isName()
	if !isWellFormed {
		b.fail("INFER must have the form INFER task INPUT (columns) AS name")
		return
	}
	task, input, name := operator[0].text, operator[2].inner, operator[4].text
	inputs := b.rewriteList(input, func(item tokens) string {
		value, alias := item.cutAlias()
		if names, rest := value.cutDottedName(); alias == "" && len(rest) == 0 && len(names) > 0 {
			alias = names[len(names)-1]
		} else if alias == "" {
			b.fail("an INPUT of INFER that is not a column needs AS and a name")
		}
		return QuoteName(alias) + " := " + b.rewrite(value)
	})
	b.nestIfOrderedOrLimited()
	b.requireNewColumn(name, adviceToUseSet)
	b.Tasks = append(b.Tasks, task)
	b.nestWithColumns("*, " + TaskName(len(b.Tasks)-1) + "(struct_pack(" + inputs + ")) AS " + QuoteName(name))
}

// serialize applies SERIALIZE format [AS name]. The pipe so far becomes a query of its own,
// and the rest of the pipe reads that query's formatted rows from a new source.
func (b *selectBuilder) serialize(operator tokens) {
	format, alias := operator.cutAlias()
	if len(format) != 1 || !format[0].isName() && !format[0].isString() {
		b.fail("SERIALIZE takes a format and an optional name, as in SERIALIZE csv AS content")
		return
	}
	source := b.addSource(Source{SerializeSQL: b.with + " " + b.sql(b.star(), ""), SerializeFormat: strings.ToLower(format[0].text)})
	b.reset("(SELECT content AS " + QuoteName(cmp.Or(alias, "content")) + " FROM " + source + ")")
}
