package effects

import (
	"context"
	"maps"
)

// An Audit says who took a step in the life of a plan, and why. Berth records it as it is given. It
// is the host's job to find out who the actor really is.
type Audit struct {
	Actor  string            `json:"actor,omitempty"`
	Reason string            `json:"reason,omitempty"`
	Labels map[string]string `json:"labels,omitempty"` // whatever else the host wants recorded, such as a ticket
}

// IsZero reports whether a says nothing.
func (a Audit) IsZero() bool { return a.Actor == "" && a.Reason == "" && len(a.Labels) == 0 }

type auditKey struct{}

// WithAudit returns a context that attributes the steps that are taken with it. [Applier.Preview]
// records the audit as the plan's Request, and [Applier.Apply] as each outcome's Approval.
// [Applier.Discard] and [Resolver.Resolve] record it as the Resolution.
//
// The audit travels in a context so that it also reaches the plans that a query, a load or [Do] makes.
func WithAudit(ctx context.Context, audit Audit) context.Context {
	audit.Labels = maps.Clone(audit.Labels)
	return context.WithValue(ctx, auditKey{}, audit)
}

// AuditFrom returns the audit that [WithAudit] put in ctx, or the zero Audit. It is for connectors.
func AuditFrom(ctx context.Context) Audit {
	audit, _ := ctx.Value(auditKey{}).(Audit)
	audit.Labels = maps.Clone(audit.Labels)
	return audit
}
