package effects

import (
	"context"
	"io"

	"github.com/berthdata/berth/connector"
)

// MaxCheckpoint is the largest size of a checkpoint, in bytes.
const MaxCheckpoint = 64 << 20

// A Checkpoint is the stored checkpoint of a table, with the version and schema that the
// table had when it was read.
type Checkpoint struct {
	// Text is the last [ReplaceRows.Checkpoint] that the table stored. It is empty if
	// there was none, or if the table does not exist, or has since been dropped and made again.
	Text string

	// Version serves as IfVersion, also for a table that does not exist.
	Version string

	// Columns is nil if the table does not exist.
	Columns connector.Columns

	// NarrowTypes has the database's own type, such as "uuid", "real" or "varchar(5)", for each
	// string, int64 or float64 column that holds fewer values than one made by Berth would.
	NarrowTypes map[string]string

	// UniqueKeys has the columns of each unique constraint, with the primary key first.
	UniqueKeys [][]string

	// Replaced says that an effect with no checkpoint has replaced or deleted all the rows since Text
	// was stored, as [CreateTable] with Replace and [DeleteRows] with All do. The next checkpoint clears it.
	Replaced bool

	// Folder is the absolute path, without symbolic links, of the local folder that the table has or
	// would get. It is empty for a table in a database.
	Folder string

	// Remedy may tell a person how to get back a checkpoint that the table seems to have lost.
	Remedy string
}

// A Checkpointer is a connector that takes [ReplaceRows].
type Checkpointer interface {
	connector.Connector
	Applier

	// Checkpoint reads the state of a table, and creates nothing unless a Claim is held.
	Checkpoint(ctx context.Context, table string) (Checkpoint, error)

	// Claim takes an advisory lock on a name, until the Closer is closed or the process
	// ends. If anyone in any process holds that lock, it fails at once with
	// connector.ErrConflict. A claim blocks only other claims, and no read or effect.
	Claim(ctx context.Context, name string) (io.Closer, error)
}
