// Package plans has what every [effects.Applier] does alike: taking the items of
// a Preview, naming a plan, and noticing that one was edited.
package plans

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// Lifetime is how long a plan can be applied after its Preview.
const Lifetime = 7 * 24 * time.Hour

// ErrPurgeUnfinished is within the only error that Apply returns although every item is applied.
var ErrPurgeUnfinished = errors.New("files that hold them may remain")

// A plan's ID starts with the time of its Preview, so that a listing tells its age.
const idTime = "20060102-150405"

var idSyntax = regexp.MustCompile(`^\d{8}-\d{6}-[a-z2-7]{12}$`)

// NewID names a plan that is previewed now.
func NewID(now time.Time) string {
	return now.UTC().Format(idTime) + "-" + strings.ToLower(rand.Text()[:12])
}

// IsID tells whether NewID could have made id, which is then safe in a path.
func IsID(id string) bool { return idSyntax.MatchString(id) }

// Digest stands in for part of a plan as it was shown, so that a connector can
// detect an edit and yet keeps none of the rows that a plan may show.
func Digest[T effects.Plan | effects.Item](shown *T) (string, error) {
	data, err := json.Marshal(shown)
	if err != nil {
		return "", connector.Errorf(connector.ErrInvalid, "the plan is malformed: %s", err.Error())
	}
	// Bytes that are not UTF-8 are first written as an escape, then as its character.
	sum := sha256.Sum256([]byte(strings.ReplaceAll(string(data), `\ufffd`, "\ufffd")))
	return hex.EncodeToString(sum[:16]), nil
}

// HeaderDigest is the [Digest] of a plan without its items.
func HeaderDigest(plan effects.Plan) (string, error) {
	plan.Items, plan.Expires = nil, plan.Expires.UTC()
	return Digest(&plan)
}
