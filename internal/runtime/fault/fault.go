// Package fault turns panics into errors, so that no panic leaves the library. Decoders of untrusted files and
// all goroutines that Berth starts defer [Recover].
package fault

import (
	"fmt"

	"github.com/berthdata/berth/connector"
)

// Recover turns a panic into an error of the given kind in *err. It must be deferred.
func Recover(kind error, err *error) {
	if cause := recover(); cause != nil {
		*err = connector.Errorf(kind, "recovered from a panic: %s", fmt.Sprint(cause))
	}
}
