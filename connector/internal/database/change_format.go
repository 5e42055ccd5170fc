package database

import (
	"cmp"
	"encoding/json"
)

// storedChange is the JSON form of a change. A change that uses features of format 2 or 3 stores its version
// under another key, and a transaction has no version of its own. A Berth that knows only an older format then sees
// no version, fails with a conflict and changes nothing.
type storedChange struct {
	plainChange
	VersionInFormat2 string `json:"version_in_format_2,omitempty"`
	VersionInFormat3 string `json:"version_in_format_3,omitempty"`
}

// plainChange has none of the methods of a change.
type plainChange change

// MarshalJSON writes the oldest format that can express the change.
func (c change) MarshalJSON() ([]byte, error) {
	stored := storedChange{plainChange: plainChange(c)}
	if c.Use == assignRows || c.Match != nil || c.AltersOnly || c.Drops {
		stored.Version, stored.VersionInFormat3 = "", c.Version
	} else if c.Pairing != nil || len(c.Edits)+len(c.Alter)+len(c.PrimaryKey) > 0 || c.KeepsTypes {
		stored.Version, stored.VersionInFormat2 = "", c.Version
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads every format.
func (c *change) UnmarshalJSON(data []byte) error {
	var stored storedChange
	err := json.Unmarshal(data, &stored)
	*c = change(stored.plainChange)
	c.Version = cmp.Or(stored.VersionInFormat3, stored.VersionInFormat2, stored.Version)
	return err
}
