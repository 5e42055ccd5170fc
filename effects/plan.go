package effects

import (
	"time"

	"github.com/berthdata/berth/connector"
)

// A Plan describes what some effects would do, as Preview found it. It can be saved as
// JSON and applied later by another process. Apply refuses a plan that was
// changed, except by reordering its items or leaving some out, as [Plan.Select] does.
type Plan struct {
	ID         string    `json:"id"`
	Connection string    `json:"connection,omitempty"`
	Expires    time.Time `json:"expires"`
	Request    Audit     `json:"request,omitzero"` // who asked for the plan; see [WithAudit]
	Items      []Item    `json:"items"`
}

// An Item is one effect in a [Plan].
type Item struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Preview Detail `json:"preview"`

	Table       string `json:"table,omitempty"`
	Path        string `json:"path,omitempty"`        // the file acted on, with links followed
	Destination string `json:"destination,omitempty"` // where a move puts it
	Format      string `json:"format,omitempty"`

	Key   []string `json:"key,omitempty"`
	Where string   `json:"where,omitempty"` // the filter of an update, or of a delete that does not purge
	Set   []string `json:"set,omitempty"`   // the assignments of an update
	Purge bool     `json:"purge,omitempty"`

	// Undoes is the ID of the plan that an [Undo] reverses.
	Undoes string `json:"undoes,omitempty"`

	Rows     *int64 `json:"rows,omitempty"`     // how many rows are written to a new file
	Writes   *File  `json:"writes,omitempty"`   // the new content
	Current  *File  `json:"current,omitempty"`  // the file that is deleted, moved or left as it is
	Replaces *File  `json:"replaces,omitempty"` // the file that is overwritten

	Checkpoint int `json:"checkpoint,omitempty"` // the size in bytes of the checkpoint that is stored

	Changes  []RowChanges `json:"changes,omitempty"` // of an effect that edits rows, file by file
	Samples  []Sample     `json:"samples,omitempty"`
	Snapshot *Snapshot    `json:"snapshot,omitempty"`

	// Expires lists the snapshots that the item expires permanently, oldest first.
	Expires []ExpiredSnapshot `json:"expires,omitempty"`

	// Removes lists every file that the item removes other than the one at Path, and
	// every partition folder that this leaves empty. A folder ends in a slash.
	Removes []string `json:"removes,omitempty"`

	// Unsearched lists what lies under the table's path and was not searched by a
	// delete. It may still hold the values that were deleted.
	Unsearched []Unsearched `json:"unsearched,omitempty"`

	// Losses lists what the item destroys beyond the rows and columns that it was
	// asked to change. Apply fails with a conflict if it would destroy more.
	Losses []Loss `json:"losses,omitempty"`

	Columns       connector.Columns `json:"columns,omitempty"`
	ColumnChanges []ColumnChange    `json:"column_changes,omitempty"`
	Notes         []string          `json:"notes,omitempty"`

	// Items describe the effects of a [Transaction], or the steps of an [Undo]. They are applied together,
	// so [Plan.Select] cannot choose among them.
	Items []Item `json:"items,omitempty"`
}

// A Detail says how much an [Item] shows.
type Detail string

// The levels of detail.
const (
	Targeted Detail = "targeted"  // the target and what is written to it
	FullDiff Detail = "full_diff" // also the exact state that is taken away
)

// A File describes content in a plan.
type File struct {
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified_time,omitzero"`
	Checksum string    `json:"checksum,omitempty"` // "sha256:" and hexadecimal digits
}

// RowChanges count what becomes of the rows of one file of a table.
type RowChanges struct {
	Path     string `json:"path"`
	Deleted  int64  `json:"deleted"`
	Updated  int64  `json:"updated"`
	Appended int64  `json:"appended"`

	// Current is the member of a folder table that a delete rewrites or removes.
	Current File `json:"current,omitzero"`
}

// A Sample is one of the first rows that an item changes. A [PlanStore] keeps it
// only while the item can still be applied.
type Sample struct {
	Role Role   `json:"role"`
	Row  string `json:"row"` // as a JSON object, which is cut short if it is long
}

// A Role says why a [Sample] is shown.
type Role string

// The roles.
const (
	Deleted  Role = "deleted"
	Updated  Role = "updated" // the row as it was
	Set      Role = "set"     // the new values of the updated row before it
	Appended Role = "appended"
	Stored   Role = "stored" // one of the rows that replace a table's, or that a new table starts with
)

// A Snapshot identifies the snapshot that an item adds to a table, and its parent.
type Snapshot struct {
	ID      int64 `json:"id,string,omitzero"`
	Follows int64 `json:"follows,string,omitzero"` // the parent's ID; 0 for a table's first snapshot
}

// An ExpiredSnapshot can no longer be read or rolled back to once its item is applied.
type ExpiredSnapshot struct {
	ID        int64     `json:"id,string"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation,omitempty"`
}

// Unsearched names a file that a delete did not search, or searched only in part.
type Unsearched struct {
	Path   string `json:"path"`
	Reason string `json:"reason"` // says which part, unless it is the whole file
}

// A Loss is something that is destroyed as a side effect of an item: rows of another table
// that a foreign key deletes or changes, values in a column that the new rows lack,
// or an index, constraint, default or grant.
type Loss struct {
	Table string `json:"table"`          // the table that loses it
	What  string `json:"what"`           // a phrase such as `3 values in the column "note"`
	Rows  int64  `json:"rows,omitempty"` // how many rows are affected, if rows are
}

// String returns a phrase such as `3 values in the column "note" of orders`.
func (l Loss) String() string { return l.What + " of " + l.Table }

// A ColumnChange is a column that a table gains, loses, or keeps with another
// type. From is zero for a new column, and To for a dropped one. A field
// of a struct is named by its path, such as customer.email or items[].price.
type ColumnChange struct {
	Name string         `json:"name"`
	From connector.Type `json:"from,omitzero"`
	To   connector.Type `json:"to,omitzero"`

	// RenamedFrom is the name that a renamed column had. Only a plan sets it.
	RenamedFrom string `json:"renamed_from,omitempty"`
}

// Select returns a plan of only the items with these IDs, in the order of p.
// The others can still be applied later. An ID that p lacks fails with
// connector.ErrNotFound.
func (p *Plan) Select(ids ...string) (*Plan, error) {
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	selected := *p
	selected.Items = make([]Item, 0, len(wanted))
	for _, item := range p.Items {
		if wanted[item.ID] {
			selected.Items = append(selected.Items, item)
			delete(wanted, item.ID)
		}
	}
	for _, id := range ids {
		if wanted[id] {
			return nil, connector.Errorf(connector.ErrNotFound, "plan %q has no item %q", p.ID, id)
		}
	}
	return &selected, nil
}
