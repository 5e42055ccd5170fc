package effects

import "github.com/berthdata/berth/connector"

// A LogPolicy says how much of its log a [Resolver] keeps. A plan leaves the log when it passes either limit.
//
// A connection stores its policy beside the log. A connection with the zero LogPolicy follows the stored one,
// so it never trims what another has chosen to keep. If none is stored, it keeps the latest thousand plans.
type LogPolicy struct {
	// Plans is how many of the latest plans are kept. If it is zero, their number is not limited.
	Plans int `json:"plans,omitempty"`

	// Age is how long a plan is kept after its last outcome. If it is zero, that time is not limited.
	Age connector.Duration `json:"age,omitzero"`

	// Everything keeps every plan for good, as an audit trail. Plans and Age must then be zero.
	Everything bool `json:"everything,omitempty"`
}

// Validate fails with connector.ErrInvalid if a limit is negative, or is given together with Everything.
func (p LogPolicy) Validate() error {
	switch {
	case p.Plans < 0 || p.Age < 0:
		return invalidf(`log: "plans" and "age" must not be negative; to keep every plan, set "everything"`)
	case p.Everything && (p.Plans != 0 || p.Age != 0):
		return invalidf(`log: "everything" cannot be combined with "plans" or "age"`)
	}
	return nil
}
