package local

import (
	"context"

	"github.com/berthdata/berth/effects"
)

func (p *planner) dropTable(_ context.Context, e effects.DropTable) error {
	return unsupportedEffect(e)
}
