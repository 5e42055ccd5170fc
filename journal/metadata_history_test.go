package journal

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/internal/vfs"
)

func TestSearchingAHistoryKeepsItsOrder(t *testing.T) {
	version := func(inode uint64) metadataVersion {
		return metadataVersion{File: fileState{Inode: inode, Born: 1, Size: 1, Sum: "sha256:other"}}
	}
	// A slice that was decoded from JSON may have spare capacity, as this one has.
	history := metadataHistory{Accepted: append(make([]metadataVersion, 0, 4), version(3), version(2), version(1))}

	editedOldest := vfs.Info{Inode: 1, Born: 1, Size: 2}
	if data, err := history.findByContent(t.Context(), editedOldest, strings.NewReader("ab")); data != nil || err != nil {
		t.Fatalf("an edited file matches %q, %v", data, err)
	}
	if newest := history.Accepted[0].File.Inode; newest != 3 {
		t.Errorf("the newest version is now that of inode %d, want 3", newest)
	}
}
