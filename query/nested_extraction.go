package query

import (
	"context"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/query/internal/nested"
	"github.com/berthdata/berth/query/internal/syntax"
)

// checkExtractions refuses a program that uses structs inferred from JSON, if -> or ->> would
// give it another result than they give on the JSON itself. Most extractions are safe by their
// type. For each of the others it reads the column both ways and compares.
func (p *Program) checkExtractions(ctx context.Context, plans []*nested.Plan) error {
	for i, s := range p.sources {
		asWritten := "" // the name of a scan that has JSON in place of the structs
		for _, c := range s.columns {
			if _, isInferred := s.inferred[c.Name]; !isInferred || !c.Type.IsNested() {
				continue
			}
			for _, plan := range plans {
				for _, extraction := range plan.UnsafeExtractions(c.Type) {
					if asWritten == "" {
						asWritten = scanName(i) + "_as_written"
						if err := p.addFlatScan(ctx, asWritten, *s); err != nil {
							return err
						}
					}
					difference, err := p.findDifference(ctx, extraction, c.Name, asWritten, scanName(i))
					if err != nil {
						return err
					} else if difference != "" {
						return connector.Errorf(connector.ErrInvalid,
							"%s: the query needs column %q as a struct, which changes the result of %s %s; "+
								"use dot syntax in place of -> and ->>, or declare the column as JSON and use no dot syntax on it",
							s, c.Name, extraction.SQL(c.Name), difference)
					}
				}
			}
		}
	}
	return nil
}

// addFlatScan adds a scan of a copy of a source that has JSON in place of its structs.
func (p *Program) addFlatScan(ctx context.Context, name string, copied source) error {
	if err := copied.flatten(ctx); err != nil {
		return err
	}
	return p.db.AddTable(name, copied.table())
}

// findDifference describes the first row in which an extraction differs between two scans, or returns "".
func (p *Program) findDifference(ctx context.Context, extraction nested.Extraction, column, asWritten, asStruct string) (string, error) {
	return p.db.Text(ctx, fmt.Sprintf(
		`SELECT 'from ' || coalesce(left(written, 60), 'NULL') || ' to ' || coalesce(left(typed, 60), 'NULL')
		FROM (SELECT %[1]s::VARCHAR AS written FROM %[2]s()) POSITIONAL JOIN (SELECT %[3]s::VARCHAR AS typed FROM %[4]s())
		WHERE written IS DISTINCT FROM typed LIMIT 1`,
		extraction.SQL("to_json("+syntax.Name(column)+")"), asWritten, extraction.SQL(syntax.Name(column)), asStruct))
}
