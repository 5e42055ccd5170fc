package journal

import (
	"strconv"

	"github.com/berthdata/berth/internal/vfs"
)

// The files of the journal. The version of the format is in the name of the top directory,
// where no crash can tear it.
const (
	topDir      = vfs.Private + "/v1"
	lockFile    = topDir + "/lock"
	claimsFile  = topDir + "/claims"
	plansDir    = topDir + "/plans"    // a directory for each plan, with its record and its items' slots
	openDir     = topDir + "/open"     // the records of unfinished plans, which override those in plansDir
	logDir      = topDir + "/log"      // the records of plans that were attempted, and then discarded
	metadataDir = topDir + "/attached" // table metadata
	keptDir     = topDir + "/kept"     // displaced files that Resolve has left for a person
	groupsDir   = topDir + "/groups"   // the manifests of committed groups
	previewsDir = topDir + "/drafts"   // an empty file for each plan that is being previewed, or is transient
	waitingDir  = topDir + "/waiting"  // an empty file for each plan that has an item left to apply, unless it is transient
	readyDir    = topDir + "/ready"    // empty; its existence shows that requiredDirs are durable

	// These exist only once a plan has had an undo window.
	undoDir      = topDir + "/undo"      // the directories of discarded plans whose window is still open
	deadlinesDir = topDir + "/deadlines" // see [deadlines]
)

var requiredDirs = []string{plansDir, openDir, logDir, metadataDir, keptDir, groupsDir}

func planDir(id string) string { return plansDir + "/" + id }

func slotFile(id string, index int) string { return planDir(id) + "/" + strconv.Itoa(index) }

// Preview writes a plan's record to recordFile. Apply writes it to openRecordFile, and renames
// that over recordFile once every item is decided. Discard renames it to logRecordFile.

func recordFile(id string) string     { return planDir(id) + "/plan" }
func openRecordFile(id string) string { return openDir + "/" + id }
func logRecordFile(id string) string  { return logDir + "/" + id }

func manifestFile(id, index string) string { return groupsDir + "/" + id + "." + index }

// Discard moves the directory of a plan that can still be undone to retainedDir.
func retainedDir(id string) string { return undoDir + "/" + id }

// placesOf returns where the directory of a plan may be. Discard may move it at any moment, so
// whoever holds no lock must try the places in this order.
func placesOf(id string) []string { return []string{planDir(id), retainedDir(id)} }

// The names of more files in a plan's directory, wherever that is.
const (
	retainedRecordName = "retained" // the record as it was at Discard; the log may forget it sooner
	purgedName         = "purged"   // empty; a purge has erased some of the files that an undo would need
	undoMarkPrefix     = "undone."  // followed by the ID of an undo's plan and its slot; see [undoMark]
)
