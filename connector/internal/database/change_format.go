package database

import (
	"cmp"
	"encoding/json"
)

// storedChange is a change as JSON. One that Berth's first release would misread has its
// version under another name, so that that release fails with a conflict and changes nothing.
type storedChange struct {
	plainChange
	VersionInFormat2 string `json:"version_in_format_2,omitempty"`
}

// plainChange has none of the methods of a change.
type plainChange change

// MarshalJSON writes the oldest format that can express the change.
func (c change) MarshalJSON() ([]byte, error) {
	stored := storedChange{plainChange: plainChange(c)}
	if c.Pairing != nil || len(c.Edits)+len(c.Alter)+len(c.PrimaryKey) > 0 || c.KeepsTypes {
		stored.Version, stored.VersionInFormat2 = "", c.Version
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads both formats.
func (c *change) UnmarshalJSON(data []byte) error {
	var stored storedChange
	err := json.Unmarshal(data, &stored)
	*c = change(stored.plainChange)
	c.Version = cmp.Or(stored.VersionInFormat2, stored.Version)
	return err
}
