package local

import (
	"context"

	"github.com/berthdata/berth/effects"
)

func (p *planner) transaction(_ context.Context, e effects.Transaction) error {
	return unsupportedEffect(e)
}
