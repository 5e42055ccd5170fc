package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
)

func (cat catalog) Traits(ctx context.Context, t *database.Table) (traits database.Traits, _ error) {
	here := named("table_schema", "table_name", t.Name)
	parts, err := database.Texts(ctx, cat.conn, 3, "SELECT index_name, column_name, non_unique = 0 AND sub_part IS NULL FROM information_schema.statistics WHERE "+
		here+" ORDER BY index_name, seq_in_index")
	if err != nil {
		return traits, err
	}
	if len(parts) > 0 { // A foreign key needs an index on the columns that it refers to.
		seesAll, err := cat.conn.privileges().seesAllForeignKeys(ctx)
		if traits.HiddenReferences = !seesAll && (!t.HasHiddenKey || len(parts) > 1); err != nil {
			return traits, err
		}
	}
	for len(parts) > 0 {
		var columns []string
		isUnique := true
		for index := parts[0][0]; len(parts) > 0 && parts[0][0] == index; parts = parts[1:] {
			columns, isUnique = append(columns, parts[0][1]), isUnique && parts[0][1] != "" && parts[0][2] == "1"
		}
		if isUnique {
			traits.Unique = append(traits.Unique, columns)
		}
	}
	if traits.HasTriggers, err = cat.conn.privileges().mayHaveTrigger(ctx, t.Name); err != nil {
		return traits, err
	}
	defaults, err := database.Texts(ctx, cat.conn, 3, "SELECT column_name, column_default, extra FROM information_schema.columns WHERE "+
		"(column_default IS NOT NULL OR extra <> '') AND "+here)
	traits.Defaults = map[string]string{}
	for _, row := range defaults {
		name, value, extra := row[0], row[1], strings.ToLower(row[2])
		// MariaDB shows every default as an expression. MySQL marks those that are, and escapes their quotes.
		isMarked := strings.Contains(extra, "default_generated")
		if isMarked {
			value = strings.ReplaceAll(value, `\'`, "'")
		}
		hasExtra := func(word string) bool { return strings.Contains(extra, word) }
		if hasExtra("virtual generated") || hasExtra("stored generated") || hasExtra("on update") {
			traits.Recomputed = append(traits.Recomputed, name)
		}
		switch {
		case slices.ContainsFunc([]string{"auto_increment", " generated", "on update"}, hasExtra):
			traits.Bookkeeping = append(traits.Bookkeeping, name)
		case (isMarked || cat.conn.isMariaDB) && database.IsVolatile(value):
			if database.IsBookkeeping(t, name, value) {
				traits.Bookkeeping = append(traits.Bookkeeping, name)
			}
		case isMarked: // DEFAULT() does not evaluate it.
			if !strings.Contains(value, `\`) {
				traits.Defaults[name] = "(" + value + ")"
			}
		case value != "" || extra == "":
			traits.Defaults[name] = "DEFAULT(t." + database.Quote(name) + ")"
		}
	}
	return traits, err
}

var referentialActions = map[string]database.ReferentialAction{"CASCADE": database.Cascade, "SET NULL": database.SetColumns, "SET DEFAULT": database.SetColumns}

func (cat catalog) ForeignKeys(ctx context.Context, name database.Name, _ bool) (keys []database.ForeignKey, _ error) {
	rules, err := database.Texts(ctx, cat.conn, 5, `SELECT constraint_schema, table_name, constraint_name, delete_rule, update_rule
		FROM information_schema.referential_constraints WHERE `+named("unique_constraint_schema", "referenced_table_name", name)+" ORDER BY 1, 2, 3")
	if err != nil {
		return nil, err
	}
	for _, rule := range rules {
		child := database.Name{Schema: rule[0], Table: rule[1]}
		key := database.ForeignKey{
			Child: child, ChildRows: quoteTable(child), ParentRows: quoteTable(name), OnDelete: referentialActions[rule[3]], OnUpdate: referentialActions[rule[4]],
		}
		columns, err := database.Texts(ctx, cat.conn, 2, "SELECT column_name, referenced_column_name FROM information_schema.key_column_usage WHERE "+
			named("table_schema", "table_name", child)+" AND referenced_column_name IS NOT NULL AND constraint_name = "+database.QuoteText(rule[2])+" ORDER BY ordinal_position")
		if err != nil {
			return nil, err
		}
		for _, pair := range columns {
			key.Columns, key.Referenced = append(key.Columns, pair[0]), append(key.Referenced, pair[1])
		}
		keys = append(keys, key)
	}
	return keys, nil
}
