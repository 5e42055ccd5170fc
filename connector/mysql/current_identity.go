package mysql

import (
	"context"
	"regexp"

	"github.com/berthdata/berth/connector/internal/database"
)

// identityInDefinition finds the item in the table options that SHOW CREATE TABLE ends with.
var identityInDefinition = regexp.MustCompile(`\n\) [^\n']*COMMENT='` + commentMarker + `([^ ']*)`)

// isCurrent reports whether the table that now has the name of t is still t. It does not ask
// information_schema, which MySQL 8 reads in the transaction's snapshot and which would therefore not show a
// later swap.
func (s tableSwapper) isCurrent(ctx context.Context, t *database.Table) (bool, error) {
	if t.ReadOnly != "" { // Berth swaps only tables that take effects.
		return true, nil
	}
	if rows, err := database.Texts(ctx, s.session, 2, "SHOW CREATE TABLE "+quoteTable(t.Name)); err == nil {
		identity := ""
		if found := identityInDefinition.FindStringSubmatch(rows[0][1]); found != nil {
			identity = found[1]
		}
		return identity == t.Identity, nil
	}
	// A user who may read only some columns is not shown the definition. Another connection has no snapshot.
	other, err := open(ctx, s.server)
	if err != nil {
		return false, err
	}
	defer other.Close()
	now, err := other.(*session).catalog().find(ctx, t.Name)
	return now != nil && now.Identity == t.Identity, err
}
