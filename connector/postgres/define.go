package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
)

// Define alters a table that exists, which keeps its grants and the views on the
// columns that stay. A new key comes after the rows, when its index is quickest to build.
func (s *session) Define(ctx context.Context, old, t *database.Table, _ string, fill func(into string) error) error {
	d, name := s.Dialect(), s.Dialect().Table(t.Name)
	statements := []string{"CREATE TABLE " + d.Definition(&database.Table{Name: t.Name, Columns: t.Columns})}
	if len(t.Key) == 0 {
		statements = append(statements, replicaIdentityFull(name))
	}
	hasKey := false
	if old != nil {
		constraint, err := database.Text(ctx, s, "SELECT conname FROM pg_constraint WHERE contype = 'p' AND conrelid = "+old.Identity)
		if err != nil {
			return err
		}
		var steps []string
		steps, hasKey = alterations(old, t, constraint)
		if statements = []string{"DELETE FROM " + name}; len(steps) > 0 {
			statements = append(statements, "ALTER TABLE "+name+" "+strings.Join(steps, ", "))
		}
	}
	if err := database.ExecAll(ctx, s, statements...); err != nil {
		return err
	}
	if err := fill(name); err != nil || hasKey || len(t.Key) == 0 {
		return err
	}
	return s.Exec(ctx, "ALTER TABLE "+name+" ADD "+database.PrimaryKey(t.Key))
}

func (s *session) Evolve(ctx context.Context, old, t *database.Table, _ string, fill func(into string) error) error {
	return database.AlterInPlace(ctx, s, old, t, fill)
}

// alterations turn an empty table into t, and tell whether it has t's key already.
// A column is added only at the end, so those stay that come first in t, in their order.
func alterations(old, t *database.Table, constraint string) (steps []string, hasKey bool) {
	kept := 0
	hasKey = slices.Equal(old.Key, t.Key)
	var changes []string
	for _, c := range old.Columns {
		name, inKey := database.Quote(c.Name), slices.Contains(old.Key, c.Name)
		if kept == len(t.Columns) || t.Columns[kept].Name != c.Name || c.Wire == nil {
			changes, hasKey = append(changes, "DROP COLUMN "+name), hasKey && !inKey
			continue
		}
		if to := t.Columns[kept]; to.Tag != c.Tag || to.Type != c.Type || to.Bounds != c.Bounds {
			changes = append(changes, "ALTER COLUMN "+name+" DROP DEFAULT", "ALTER COLUMN "+name+" TYPE "+to.Native+" USING NULL")
		}
		if c.NotNull && !slices.Contains(t.Key, c.Name) {
			changes = append(changes, "ALTER COLUMN "+name+" DROP NOT NULL")
		}
		kept++
	}
	for _, c := range t.Columns[kept:] {
		changes = append(changes, "ADD COLUMN "+database.Declare(c))
	}
	if constraint != "" && !hasKey {
		steps = []string{"DROP CONSTRAINT " + database.Quote(constraint)}
	}
	return append(steps, changes...), hasKey
}
