package filescan

import (
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// DeltaLogDir is the name of the folder that makes its parent a Delta table.
const DeltaLogDir = "_delta_log"

// A ManagedFileChecker refuses managed files, which are the files of an Iceberg table, a Delta table or the
// like. Only the metadata of such a table says which rows count. Reading its files directly
// would return rows that were deleted, or never committed.
//
// It is not safe for concurrent use.
type ManagedFileChecker struct {
	// HasDeltaLog reports whether dir has a Delta log. Delta tables have a check of their own,
	// because they must be refused even if no Delta format is registered.
	HasDeltaLog func(dir string) (bool, error)

	// HoldsTable reports whether dir is a table of a registered table format.
	HoldsTable func(format formats.Definition, dir string) (bool, error)

	checkedDirs map[string]bool
}

// Check fails with [connector.ErrUnsupported] if any folder above a file is such a table.
// It looks at each folder only once, so the caller must stop at the first error.
func (c *ManagedFileChecker) Check(file string) error {
	if c.checkedDirs == nil {
		c.checkedDirs = map[string]bool{}
	}
	// The loop also ends at the root, which is its own parent.
	for dir := path.Dir(file); !c.checkedDirs[dir]; dir = path.Dir(dir) {
		c.checkedDirs[dir] = true
		if isPartition := strings.Contains(path.Base(dir), "="); isPartition {
			continue // A key=value folder is taken to be part of a table, and never a table itself.
		}
		if err := c.checkDir(dir, file); err != nil {
			return err
		}
	}
	return nil
}

func (c *ManagedFileChecker) checkDir(dir, file string) error {
	for _, format := range TableFormats() {
		isTable, err := c.HoldsTable(format, dir)
		if err != nil {
			return err
		}
		if isTable {
			return connector.Errorf(connector.ErrUnsupported, "%s is part of the %s table %s; name that folder as the table",
				file, format.TableFormat.Signature().Title, dir)
		}
	}
	isDelta, err := c.HasDeltaLog(dir)
	if err != nil {
		return err
	}
	if isDelta {
		return connector.Errorf(connector.ErrUnsupported, "%s is a Delta table, whose files cannot be read without its log; export it as Parquet", dir)
	}
	return nil
}
