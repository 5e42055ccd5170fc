package plans

import (
	"context"
	"maps"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/text/validtext"
)

// maxAuditBytes limits the text of an audit, which is repeated in every outcome of its plan.
const maxAuditBytes = 16 << 10

// AuditFrom returns the audit in ctx. It refuses one that is too long, or that JSON cannot store exactly.
func AuditFrom(ctx context.Context) (effects.Audit, error) {
	audit := effects.AuditFrom(ctx)
	size := len(audit.Actor) + len(audit.Reason)
	for name, value := range audit.Labels {
		size += len(name) + len(value)
	}
	if size > maxAuditBytes {
		return effects.Audit{}, connector.Errorf(connector.ErrInvalid,
			"the actor, reason and labels have %d bytes, and the limit is %d; shorten them", size, maxAuditBytes)
	}
	if audit.IsZero() {
		return effects.Audit{}, nil
	}
	return audit, validtext.Check(audit)
}

// SameAudit reports whether two audits say the same.
func SameAudit(a, b effects.Audit) bool {
	return a.Actor == b.Actor && a.Reason == b.Reason && maps.Equal(a.Labels, b.Labels)
}
