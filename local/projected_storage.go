package local

import "github.com/berthdata/berth/internal/filescan"

var _ filescan.ProjectedStorage = diskStorage{}

// IsProjected is true for the runs of a diff, and for those of the steps of a transaction.
func (h diskStorage) IsProjected() bool { return h.run.runner.root.staged != nil }
