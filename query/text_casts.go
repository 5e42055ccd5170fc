package query

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/query/internal/planjson"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A column such as a version number may only look like a number. A statement that uses it as text shows as
// much, and DuckDB would silently convert: ver = '1.10' would also select 1.1, and 'v' || ver would give v1.1.
// In the same way, code = 7 would select the text 007.
// An UPDATE or a DELETE would make that mistake permanent, so the code here finds those conversions in its plan.

// A planNode is an operator or an expression of a plan, as json_serialize_plan writes it.
type planNode struct {
	Type       string
	Alias      string                             // of a column
	ReturnType struct{ ID string }                `json:"return_type"`
	Value      struct{ Type struct{ ID string } } // of a constant
	Location   uint64                             `json:"query_location"`
	Length     uint64                             `json:"query_location_length"`

	Children    []planNode
	Expressions []planNode
	Conditions  []planNode // of a join
	Comparison  string     // of such a condition
	Cases       []planNode `json:"case_checks"`

	Left, Right, Condition, Expression *planNode

	When *planNode `json:"when_expr"`
	Then *planNode `json:"then_expr"`
	Else *planNode `json:"else_expr"`
}

// parts returns the nodes directly below n.
func (n planNode) parts() []planNode {
	parts := slices.Concat(n.Children, n.Expressions, n.Conditions, n.Cases)
	for _, part := range []*planNode{n.Left, n.Right, n.Condition, n.Expression, n.When, n.Then, n.Else} {
		if part != nil {
			parts = append(parts, *part)
		}
	}
	return parts
}

// UnmarshalJSON ignores a value that is not an object, such as a row of VALUES, which is a list of expressions.
func (n *planNode) UnmarshalJSON(data []byte) error {
	type plain planNode
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, (*plain)(n))
}

// textUses finds where one query uses as text a column that is inferred to hold fractions.
type textUses struct {
	sql        string
	candidates []lossyColumn

	formatted []lossyColumn // the columns that the query turns into text without a cast
	err       error         // refuses the first comparison with text
}

// findTextUses refuses a query that compares a text column with a number, or any text with a column that is
// inferred to hold fractions. It returns the columns of that kind which the query turns into text.
// The placeholder tables of the [planner] must be in place.
func findTextUses(ctx context.Context, db *duck.DB, parsed *syntax.Statement, sources []*source) ([]lossyColumn, error) {
	uses := textUses{sql: parsed.SQL}
	uses.candidates = slices.DeleteFunc(queryLineage{sources: sources}.lossyColumns(), func(c lossyColumn) bool { return !plans.HasFraction(c.Type) })
	plan, err := boundPlan(ctx, db, parsed.SQL)
	if err != nil {
		return nil, err
	}
	if root, ok := planjson.Decode[planNode](plan); ok {
		uses.visit(root)
	}
	return uses.formatted, uses.err
}

func (u *textUses) visit(n planNode) {
	parts := n.parts()
	comparison := cmp.Or(n.Comparison, n.Type)
	switch {
	case u.isImplicitCast(n) && n.ReturnType.ID == "VARCHAR":
		u.formatted = append(u.formatted, u.columnsOf(parts[0])...)
	case strings.HasPrefix(comparison, "COMPARE_") && u.err == nil:
		// A parameter from the command line is always text, and as a bound it can only be meant as a number.
		isBound := strings.Contains(comparison, "THAN") || strings.Contains(comparison, "BETWEEN")
		hasText := slices.ContainsFunc(parts, func(part planNode) bool {
			isNumericParameter := isBound && u.isParameter(part)
			return u.isImplicitCast(part) && part.Children[0].isText() && !isNumericParameter
		})
		for _, part := range parts {
			if u.isImplicitCast(part) && part.isNumber() && part.Children[0].isText() && part.Children[0].readsColumn() {
				u.err = connector.Errorf(connector.ErrInvalid, "the statement compares the text of %q with a number, which would take 007 and 7 for the same; "+
					"to compare text, put the number in quotes or cast it with ::VARCHAR, and to compare numbers, cast the text, as with ::BIGINT",
					cmp.Or(strings.TrimSpace(u.textOf(part)), part.Children[0].Alias))
			}
		}
		for _, part := range parts {
			if columns := u.columnsOf(part); hasText && len(columns) > 0 {
				u.err = columns[0].textComparisonError()
			}
		}
	}
	for _, part := range parts {
		u.visit(part)
	}
}

// columnsOf returns the candidates that an operand may be. It goes by their names.
func (u *textUses) columnsOf(operand planNode) []lossyColumn {
	if u.isImplicitCast(operand) {
		operand = operand.Children[0]
	}
	isFraction := operand.ReturnType.ID == "DOUBLE" || operand.ReturnType.ID == "DECIMAL"
	return slices.DeleteFunc(slices.Clone(u.candidates), func(c lossyColumn) bool {
		return operand.Type != "BOUND_REF" || !isFraction || !strings.EqualFold(c.Name, operand.Alias)
	})
}

var explicitCast = regexp.MustCompile(`(?i)::|^(try_)?cast\s*\(`)

// isImplicitCast reports whether n is a cast that DuckDB has added.
func (u *textUses) isImplicitCast(n planNode) bool {
	return n.Type == "OPERATOR_CAST" && len(n.Children) == 1 && !explicitCast.MatchString(u.textOf(n))
}

func (u *textUses) isParameter(n planNode) bool { return strings.Contains(u.textOf(n), "getvariable(") }

// textOf returns the SQL from which DuckDB has made a node, or "" if the plan does not say.
func (u *textUses) textOf(n planNode) string {
	if size := uint64(len(u.sql)); n.Location < size && n.Length <= size-n.Location {
		return u.sql[n.Location : n.Location+n.Length]
	}
	return ""
}

func (n planNode) isText() bool { return n.ReturnType.ID == "VARCHAR" || n.Value.Type.ID == "VARCHAR" }

func (n planNode) isNumber() bool {
	return slices.Contains([]string{"INTEGER", "DECIMAL", "FLOAT", "DOUBLE"}, n.ReturnType.ID) || strings.HasSuffix(n.ReturnType.ID, "INT")
}

func (n planNode) readsColumn() bool {
	return n.Type == "BOUND_REF" || slices.ContainsFunc(n.parts(), planNode.readsColumn)
}

func (c lossyColumn) textComparisonError() error {
	return connector.Errorf(connector.ErrInvalid, "%s: column %q is inferred as %s, so comparing it with text would take 1.10 and 1.1 for the same; "+
		"to compare numbers, leave out the quotes or add a cast, as in @name::DOUBLE; to compare text, declare the column as a string in the columns of its table",
		c.source, c.Name, c.Type)
}
