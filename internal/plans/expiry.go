package plans

import (
	"time"

	"github.com/berthdata/berth/connector"
)

// Lifetime is how long a plan can be applied after its Preview.
const Lifetime = 7 * 24 * time.Hour

// ExpiryTime returns when a plan that is previewed at the given time expires.
func ExpiryTime(previewed time.Time) time.Time { return previewed.Add(Lifetime).Truncate(time.Second) }

// CheckExpiry refuses to apply a plan that has expired. It calls allApplied only for such a
// plan. If every item is already applied the plan passes: Apply then only reports the
// outcomes, whereas an error could lead the caller to repeat the work.
func CheckExpiry(id string, expires, now time.Time, allApplied func() (bool, error)) error {
	if !now.After(expires) {
		return nil
	}
	if done, err := allApplied(); done || err != nil {
		return err
	}
	return connector.Errorf(connector.ErrInvalid, "plan %s has expired; reconcile it, and preview again only the items that are not applied", id)
}
