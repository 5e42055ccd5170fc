package postgres

import (
	"context"

	"github.com/berthdata/berth/connector/internal/database"
)

// Create adds the primary key after it has loaded the rows, because the index is then faster to build.
func (s *session) Create(ctx context.Context, t *database.Table, _ string, fill func(into string) error) error {
	d, name := s.Dialect(), quoteTable(t.Name)
	statements := []string{"CREATE TABLE " + d.Definition(&database.Table{Name: t.Name, Columns: t.Columns})}
	if len(t.Key) == 0 {
		statements = append(statements, replicaIdentityFull(name))
	}
	if err := database.ExecAll(ctx, s, statements...); err != nil {
		return err
	}
	if err := fill(name); err != nil || len(t.Key) == 0 {
		return err
	}
	return s.Exec(ctx, "ALTER TABLE "+name+" ADD "+database.PrimaryKey(t.Key))
}
