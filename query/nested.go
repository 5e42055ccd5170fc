package query

import (
	"context"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/query/internal/nested"
	"github.com/berthdata/berth/query/internal/syntax"
)

// checkNested refuses dot and index syntax on JSON, and tells whether the program uses a
// struct or map of a source as such, or stores one. It needs the empty tables that stand in
// for the sources.
//
// A program that only passes those values on, or applies -> and ->> to them, gets them as
// JSON. It then sees the objects of a JSON file exactly as they are written, whatever their shape.
func (p *Program) checkNested(ctx context.Context) (usesStructs bool, _ error) {
	var types []connector.Type
	mayHaveJSON := len(p.parsed.Tasks) > 0
	for _, s := range p.sources {
		for _, c := range s.columns {
			if mayHaveJSON = mayHaveJSON || c.Type.Flat().HoldsJSON(); c.Type.IsNested() {
				types = append(types, c.Type)
			}
		}
	}
	usesStructs = p.parsed.InspectsTypes
	var plans []*nested.Plan
	for i, sql := range p.queries() {
		if !mayHaveJSON && !strings.Contains(sql, "->") && !strings.Contains(strings.ToLower(sql), "json") {
			continue
		}
		plan, err := p.checkJSONAccess(ctx, sql)
		if err != nil {
			return false, err
		}
		if plan != nil {
			plans = append(plans, plan)
		} else { // It has a PIVOT, or an error that the check will report.
			for _, variant := range syntax.PlannableVariants(sql) {
				if part, err := p.checkJSONAccess(ctx, variant); err != nil {
					return false, err
				} else if part != nil {
					plans = append(plans, part)
				}
			}
		}
		if len(types) > 0 && !usesStructs {
			usesStructs = plan == nil || plan.Uses(types) || p.writesStructs(i) && p.returnsNested(ctx, sql)
		}
	}
	if !usesStructs {
		return false, nil
	}
	return true, p.checkExtractions(ctx, plans)
}

// checkJSONAccess refuses dot and index syntax on JSON in a query. It returns
// the plan of the query, or nil if DuckDB cannot make one.
func (p *Program) checkJSONAccess(ctx context.Context, sql string) (*nested.Plan, error) {
	text, err := p.db.Text(ctx, "SELECT json_serialize_plan($1::VARCHAR, skip_null := true)::VARCHAR", sql)
	if err != nil {
		return nil, err
	}
	plan, ok := nested.Parse(sql, text)
	if !ok {
		return nil, nil
	}
	return plan, plan.CheckJSONAccess()
}

// returnsNested tells whether the result of a query has a struct or a map, or may have.
func (p *Program) returnsNested(ctx context.Context, sql string) bool {
	schema, err := p.db.Check(ctx, sql)
	return err != nil || schema == nil || connector.HasNested(schema) // The check of the program reports the error.
}

// writesStructs tells whether the result of the i-th of [Program.queries] goes where structs are kept.
func (p *Program) writesStructs(i int) bool {
	serialized := slices.DeleteFunc(slices.Clone(p.sources), func(s *source) bool { return s.Serialize == "" })
	if i < len(serialized) {
		return serializers[serialized[i].Format].hasStructs
	}
	return p.storesStructs()
}

// storesStructs tells whether the program ends in an effect on a table that keeps structs and maps.
func (p *Program) storesStructs() bool { return p.target != nil && p.target.takesStructs }

// readsNested tells whether the program reads a column of the source that has a struct or a map.
func (s *source) readsNested() bool {
	return slices.ContainsFunc(s.columns, func(c connector.Column) bool {
		return c.Type.IsNested() && (s.needed == nil || slices.Contains(s.needed, c.Name))
	})
}

// flatten makes the source give JSON in place of structs and maps.
func (s *source) flatten(ctx context.Context) error {
	s.scan.Nested = false
	_, err := s.offer(ctx, s.columns.Names())
	return err
}
