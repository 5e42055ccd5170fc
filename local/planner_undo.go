package local

import (
	"context"

	"github.com/berthdata/berth/effects"
)

func (p *planner) undo(_ context.Context, e effects.Undo) error { return unsupportedEffect(e) }
