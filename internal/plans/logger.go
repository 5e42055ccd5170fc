package plans

import (
	"context"
	"log/slog"
	"slices"

	"github.com/berthdata/berth/effects"
)

// A Logger reports the life of plans to a host's [slog.Logger]. The zero Logger reports nothing.
//
// It never reports an outcome's Reason, which may quote a row or a server's message.
type Logger struct{ To *slog.Logger }

// An Event is the message of a record that a [Logger] writes about an outcome.
type Event string

// The events.
const (
	Attempted Event = "item attempted"
	Recovered Event = "item recovered"
	Resolved  Event = "item resolved"
	Outdated  Event = "item outdated"
)

// Previewed writes a record for each item of a new plan.
func (l Logger) Previewed(ctx context.Context, plan *effects.Plan) {
	if !l.enabled(ctx, slog.LevelInfo) {
		return
	}
	for _, item := range plan.Items {
		o := Describe(item)
		o.Plan = plan.ID
		l.To.LogAttrs(ctx, slog.LevelInfo, "item previewed", withActor(itemAttrs(o), plan.Request)...)
	}
}

// Outcomes writes a record for each outcome. A failure is a warning, and an unknown outcome is an error.
func (l Logger) Outcomes(ctx context.Context, event Event, outcomes ...effects.Outcome) {
	for _, o := range outcomes {
		level := slog.LevelInfo
		switch o.Status {
		case effects.Failed:
			level = slog.LevelWarn
		case effects.Unknown:
			level = slog.LevelError
		}
		if !l.enabled(ctx, level) {
			continue
		}
		attrs := append(itemAttrs(o), slog.String("status", o.Status.String()))
		if o.Conflict {
			attrs = append(attrs, slog.Bool("conflict", true))
		}
		if o.AlreadyApplied {
			attrs = append(attrs, slog.Bool("already_applied", true))
		}
		audit := o.Approval
		if event == Resolved {
			audit = o.Resolution
		}
		l.To.LogAttrs(ctx, level, string(event), withActor(attrs, audit)...)
	}
}

// Discarded writes a record for a plan that was discarded.
func (l Logger) Discarded(ctx context.Context, planID string, audit effects.Audit) {
	if l.enabled(ctx, slog.LevelInfo) {
		l.To.LogAttrs(ctx, slog.LevelInfo, "plan discarded", withActor([]slog.Attr{slog.String("plan", planID)}, audit)...)
	}
}

func (l Logger) enabled(ctx context.Context, level slog.Level) bool {
	return l.To != nil && l.To.Enabled(ctx, level)
}

// itemAttrs describes an item, and leaves out the attributes that are empty.
func itemAttrs(o effects.Outcome) []slog.Attr {
	attrs := []slog.Attr{
		slog.String("plan", o.Plan), slog.String("item", o.Item), slog.String("kind", o.Kind),
		slog.String("table", o.Table), slog.String("path", o.Path), slog.String("destination", o.Destination),
		slog.String("undoes", o.Undoes), slog.Int("steps", len(o.Items)),
		slog.Int64("stored", o.Rows.Stored), slog.Int64("appended", o.Rows.Appended),
		slog.Int64("updated", o.Rows.Updated), slog.Int64("deleted", o.Rows.Deleted),
	}
	return slices.DeleteFunc(attrs, func(a slog.Attr) bool {
		return a.Value.Equal(slog.StringValue("")) || a.Value.Equal(slog.Int64Value(0))
	})
}

func withActor(attrs []slog.Attr, audit effects.Audit) []slog.Attr {
	if audit.Actor == "" {
		return attrs
	}
	return append(attrs, slog.String("actor", audit.Actor))
}
