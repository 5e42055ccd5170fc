package outbox

import "github.com/berthdata/berth/internal/vfs"

// SetOpenFS makes the Outbox reach the disk only through openFS, so that a test can simulate crashes.
func (o *Outbox[S]) SetOpenFS(openFS func(dir string) (vfs.FS, error)) { o.location.openFS = openFS }
