package plans

import (
	"cmp"
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
)

// A plan's ID starts with the time of its Preview, so that listing a directory of plans
// tells their ages.
const idTimeLayout = "20060102-150405"

var idSyntax = regexp.MustCompile(`^\d{8}-\d{6}-[a-z2-7]{12}$`)

// NewID returns a unique ID for a plan that is previewed at the given time.
func NewID(now time.Time) string {
	const randomChars = 12 // of base32, as idSyntax requires
	random := strings.ToLower(rand.Text()[:randomChars])
	return now.UTC().Format(idTimeLayout) + "-" + random
}

// IsID reports whether [NewID] could have returned id. If so, id is safe to use in a path.
func IsID(id string) bool { return idSyntax.MatchString(id) }

// ItemIDs is the set of item IDs in one plan.
type ItemIDs map[string]bool

// Add returns the ID of the plan's next item: the requested one, or if that is empty the
// item's position, counted from 1. It refuses an ID that is taken or is not UTF-8.
func (ids ItemIDs) Add(requested string) (string, error) {
	id := cmp.Or(requested, strconv.Itoa(len(ids)+1))
	if !utf8.ValidString(id) {
		return "", connector.Errorf(connector.ErrInvalid, "the item ID %q is not UTF-8", id)
	}
	if ids[id] {
		return "", connector.Errorf(connector.ErrInvalid, "two items have the ID %q", id)
	}
	ids[id] = true
	return id, nil
}
