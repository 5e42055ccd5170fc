package local

import (
	"context"

	"github.com/berthdata/berth/effects"
)

func (p *planner) updateRows(_ context.Context, e effects.UpdateRows) error {
	return unsupportedEffect(e)
}
