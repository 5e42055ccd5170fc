package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
)

func listTable(n int) string { return fmt.Sprint("_berth_list_", n) }

// Values puts a list that is too long for a statement in a temporary table. A Reading session cannot create
// one.
func (l *loader) Values(ctx context.Context, c database.Column, texts []string) (string, error) {
	list := c.Literals(texts)
	if len(list) <= database.MaxListBytes(l.conn.settings.maxStatement) {
		return list, nil
	} else if l.conn.purpose == database.Reading {
		return "", nil
	}
	l.lists++
	table, key := listTable(l.lists), "v"
	if strings.HasPrefix(c.Native, "long") {
		key = "v(255)"
	}
	parts := []string{"v " + c.Native, "KEY (" + key + ")"}
	if l.conn.settings.hiddenKey() != "" {
		parts = append(parts, l.conn.settings.hiddenKey())
	}
	if err := l.conn.Exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s) ENGINE = InnoDB", table, strings.Join(parts, ", "))); err != nil {
		return "", err
	}
	c.Literal = "(" + c.Literal + ")"
	insert := "INSERT INTO " + table + " (v) VALUES "
	for len(texts) > 0 {
		count := fittingLiterals(c, texts, l.statementBytes()-len(insert))
		if err := l.conn.Exec(ctx, insert+c.Literals(texts[:count])); err != nil {
			return "", err
		}
		texts = texts[count:]
	}
	return "SELECT v FROM " + table, nil
}

// fittingLiterals returns how many of the first texts fit in a list of some size, and at least 1.
func fittingLiterals(c database.Column, texts []string, size int) int {
	for i, text := range texts {
		if size -= len(c.Literal) + len(database.QuoteText(text)); size < 0 {
			return max(i, 1)
		}
	}
	return len(texts)
}
