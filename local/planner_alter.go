package local

import (
	"context"

	"github.com/berthdata/berth/effects"
)

func (p *planner) alterTable(_ context.Context, e effects.AlterTable) error {
	return unsupportedEffect(e)
}
