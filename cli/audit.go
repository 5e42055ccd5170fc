package cli

import (
	"strings"

	"github.com/berthdata/berth/effects"
)

// auditFlags go with every command that previews, applies, discards or resolves a plan.
type auditFlags struct {
	Actor  string   `placeholder:"NAME" env:"BERTH_ACTOR" help:"Who takes this step, for the log."`
	Reason string   `placeholder:"TEXT" help:"Why this step is taken, for the log."`
	Label  []string `placeholder:"KEY=VALUE" sep:"none" help:"Anything else for the log, such as ticket=12. Repeat it for more labels."`
}

// auditor is implemented by each command that embeds [auditFlags].
type auditor interface {
	audit() (effects.Audit, error)
}

func (f auditFlags) audit() (effects.Audit, error) {
	audit := effects.Audit{Actor: f.Actor, Reason: f.Reason, Labels: map[string]string{}}
	for _, pair := range f.Label {
		key, value, ok := strings.Cut(pair, "=")
		if _, isRepeated := audit.Labels[key]; !ok || key == "" || isRepeated {
			return audit, usagef("--label takes each key once, as KEY=VALUE, not %q", pair)
		}
		audit.Labels[key] = value
	}
	return audit, nil
}
