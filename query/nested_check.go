package query

import (
	"context"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/query/internal/nested"
	"github.com/berthdata/berth/query/internal/syntax"
)

// checkNestedValues refuses dot and index syntax on JSON. It also reports whether the program
// needs the structs and maps of its sources as such, to compute with them or to store them.
//
// A program that only passes nested values through, or applies -> and ->> to them, gets them
// as JSON. It then sees the objects of a JSON file exactly as written, whatever their shape.
func (p planner) checkNestedValues(ctx context.Context) (usesStructs bool, _ error) {
	var nestedTypes []connector.Type
	mayHaveJSON := len(p.parsed.Tasks) > 0
	for _, s := range p.sources {
		for _, column := range s.columns {
			mayHaveJSON = mayHaveJSON || column.Type.Flat().HoldsJSON()
			if column.Type.IsNested() {
				nestedTypes = append(nestedTypes, column.Type)
			}
		}
	}
	usesStructs = p.parsed.InspectsTypes
	var plans []*nested.Plan
	for _, query := range p.parsed.Queries() {
		if !mayHaveJSON && !mentionsJSON(query.SQL) {
			continue
		}
		plan, err := p.checkJSONAccess(ctx, query.SQL)
		if err != nil {
			return false, err
		}
		if plan != nil {
			plans = append(plans, plan)
		} else { // The query has a PIVOT, or an error that a later step reports.
			variants, err := p.checkPivotVariants(ctx, query.SQL)
			if err != nil {
				return false, err
			}
			plans = append(plans, variants...)
		}
		if len(nestedTypes) > 0 && !usesStructs {
			usesStructs = plan == nil || plan.NeedsStructs(nestedTypes) || p.writesStructs(ctx, query)
		}
	}
	if !usesStructs {
		return false, nil
	}
	return true, p.checkExtractions(ctx, plans)
}

// mentionsJSON reports whether a query might make a JSON value of its own.
func mentionsJSON(sql string) bool {
	return strings.Contains(sql, "->") || strings.Contains(strings.ToLower(sql), "json")
}

// checkJSONAccess refuses dot and index syntax on JSON in a query. It returns
// the plan of the query, or nil if DuckDB cannot make one.
func (p planner) checkJSONAccess(ctx context.Context, sql string) (*nested.Plan, error) {
	text, err := boundPlan(ctx, p.db, sql)
	if err != nil {
		return nil, err
	}
	plan, ok := nested.Parse(sql, text)
	if !ok {
		return nil, nil
	}
	return plan, plan.CheckJSONAccess()
}

// checkPivotVariants runs [planner.checkJSONAccess] on those parts of a query with a PIVOT
// that DuckDB can plan, and returns their plans.
func (p planner) checkPivotVariants(ctx context.Context, sql string) (plans []*nested.Plan, _ error) {
	for _, variant := range syntax.PlannableVariants(sql) {
		plan, err := p.checkJSONAccess(ctx, variant)
		if err != nil {
			return nil, err
		}
		if plan != nil {
			plans = append(plans, plan)
		}
	}
	return plans, nil
}

// writesStructs reports whether the result of a query may have a struct or a map, and goes
// to a format or a table that keeps them.
func (p planner) writesStructs(ctx context.Context, query syntax.Query) bool {
	keepsStructs := p.storesStructs
	if query.SerializeFormat != "" {
		keepsStructs = filescan.SupportsStructs(query.SerializeFormat)
	}
	if !keepsStructs {
		return false
	}
	schema, err := p.db.Check(ctx, query.SQL)
	return err != nil || schema == nil || connector.HasNested(schema) // A later step reports the error.
}

// checkExtractions refuses a program if -> or ->> gives a different result on an inferred
// struct than on the JSON text from which the struct was inferred. The type of most
// extractions shows that they are safe. For the others, it reads the column both ways.
func (p planner) checkExtractions(ctx context.Context, plans []*nested.Plan) error {
	for i, s := range p.sources {
		structScan, jsonScan := scanFunction(i), ""
		for _, column := range s.columns {
			if _, isInferred := s.inferred[column.Name]; !isInferred || !column.Type.IsNested() {
				continue
			}
			for _, extraction := range unsafeExtractions(plans, column.Type) {
				if jsonScan == "" {
					jsonScan = structScan + "_as_written"
					if err := p.addJSONScan(ctx, jsonScan, s); err != nil {
						return err
					}
				}
				difference, err := p.findDifference(ctx, extraction, column.Name, jsonScan, structScan)
				if err != nil {
					return err
				}
				if difference != "" {
					return connector.Errorf(connector.ErrInvalid,
						"%s: the query needs column %q as a struct, which changes the result of %s %s; "+
							"use dot syntax in place of -> and ->>, or declare the column as JSON and use no dot syntax on it",
						s, column.Name, extraction.SQL(column.Name), difference)
				}
			}
		}
	}
	return nil
}

func unsafeExtractions(plans []*nested.Plan, t connector.Type) (all []nested.Extraction) {
	for _, plan := range plans {
		all = append(all, plan.UnsafeExtractions(t)...)
	}
	return all
}

// addJSONScan registers a second scan of a source, which returns nested values as JSON.
func (p planner) addJSONScan(ctx context.Context, name string, s *source) error {
	asJSON := *s
	if err := asJSON.readNestedAsJSON(ctx); err != nil {
		return err
	}
	return p.db.AddTable(name, asJSON.table())
}

// findDifference describes the first row in which an extraction differs between two scans
// of a column. It returns "" if there is no such row.
func (p planner) findDifference(ctx context.Context, extraction nested.Extraction, column, jsonScan, structScan string) (string, error) {
	quoted := syntax.QuoteName(column)
	return p.db.Text(ctx, fmt.Sprintf(
		`SELECT 'from ' || coalesce(left(written, 60), 'NULL') || ' to ' || coalesce(left(typed, 60), 'NULL')
		FROM (SELECT %[1]s::VARCHAR AS written FROM %[2]s()) POSITIONAL JOIN (SELECT %[3]s::VARCHAR AS typed FROM %[4]s())
		WHERE written IS DISTINCT FROM typed LIMIT 1`,
		extraction.SQL("to_json("+quoted+")"), jsonScan, extraction.SQL(quoted), structScan))
}
