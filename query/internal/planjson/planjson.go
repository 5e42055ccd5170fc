// Package planjson decodes the output of DuckDB's json_serialize_plan.
package planjson

import (
	"encoding/json"
	"regexp"
)

// notFinite matches NaN and the infinities, which DuckDB writes although JSON does not allow them.
var notFinite = regexp.MustCompile(`"value":-?(?i:nan|infinity)`)

// Decode returns the root operator of a plan. It returns false if DuckDB reported an error in
// place of a plan, or if the plan does not fit the Operator type. A constant that is NaN or
// infinite is decoded as a string.
func Decode[Operator any](plan string) (root Operator, ok bool) {
	valid := notFinite.ReplaceAllString(plan, `"value":"not finite"`)
	var decoded struct{ Plans []Operator }
	if json.Unmarshal([]byte(valid), &decoded) != nil || len(decoded.Plans) != 1 {
		return root, false
	}
	return decoded.Plans[0], true
}
