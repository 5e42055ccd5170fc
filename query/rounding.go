package query

import (
	"context"
	"encoding/json"
	"math/big"
	"regexp"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/query/internal/syntax"
)

// textCastsQuery returns, as a JSON array, each cast of a constant string in the plan of $1.
const textCastsQuery = `SELECT json_group_array(value)::VARCHAR
	FROM json_tree(json_serialize_plan($1::VARCHAR, skip_null := true))
	WHERE type = 'OBJECT' AND (value->>'type') = 'OPERATOR_CAST' AND (value->>'$.children[0].value.type.id') = 'VARCHAR'`

// checkParameterRounding refuses a text parameter that DuckDB would silently round.
// Without it, id = @id with the value 10.6 would find the row whose id is 11.
// The placeholder tables of the [planner] must be in place.
func checkParameterRounding(ctx context.Context, db *duck.DB, parsed *syntax.Statement) error {
	fractions := fractionalParameters(parsed.Variables)
	if len(fractions) == 0 {
		return nil
	}
	for _, query := range parsed.Queries() {
		list, err := db.Text(ctx, textCastsQuery, query.SQL)
		if err != nil {
			return err
		}
		var casts []textCast
		_ = json.Unmarshal([]byte(list), &casts) // The list is NULL if there are no casts.
		for _, cast := range casts {
			text := cast.Operands[0].Constant.Value
			if number := fractions[text]; number != nil && cast.isImplicit() && cast.rounds(number) {
				return connector.Errorf(connector.ErrInvalid,
					"the parameter value %s would be rounded to fit a %s; give it a type, as in @name::DECIMAL(18, 6)", text, cast.To.ID)
			}
		}
	}
	return nil
}

// maybeFractional matches a number with a decimal point or an exponent. The exponent is
// limited to three digits, because a larger one is slow to evaluate exactly.
var maybeFractional = regexp.MustCompile(`^\s*[-+]?(\d*\.\d+|[\d.]+[eE][-+]?\d{1,3})\s*$`)

// fractionalParameters returns the parameter values that are numbers but not integers, keyed by their text.
func fractionalParameters(variables []syntax.Variable) map[string]*big.Rat {
	fractions := map[string]*big.Rat{}
	for _, variable := range variables {
		for _, text := range variable.Args {
			if !maybeFractional.MatchString(text) {
				continue
			}
			if number, ok := new(big.Rat).SetString(strings.TrimSpace(text)); ok && !number.IsInt() {
				fractions[text] = number
			}
		}
	}
	return fractions
}

// A textCast is a cast of a constant string, as json_serialize_plan writes it.
type textCast struct {
	Location uint64 `json:"query_location"`
	To       struct {
		ID   string
		Info struct{ Scale int64 } `json:"type_info"`
	} `json:"return_type"`
	Operands [1]struct {
		Location uint64                 `json:"query_location"`
		Constant struct{ Value string } `json:"value"`
	} `json:"children"`
}

// isImplicit reports whether DuckDB added the cast. Such a cast has the location of its operand.
func (c textCast) isImplicit() bool { return c.Location == c.Operands[0].Location }

// rounds reports whether the cast is to an integer or decimal type with too few decimal places for number.
func (c textCast) rounds(number *big.Rat) bool {
	isExactType := c.To.ID == "DECIMAL" || c.To.ID == "INTEGER" || strings.HasSuffix(c.To.ID, "INT")
	scaleFactor := new(big.Int).Exp(big.NewInt(10), big.NewInt(c.To.Info.Scale), nil)
	scaled := new(big.Rat).Mul(number, new(big.Rat).SetInt(scaleFactor))
	return isExactType && !scaled.IsInt()
}
