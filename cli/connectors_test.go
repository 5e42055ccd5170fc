package cli

// The connectors that a configuration may name, beside local.
import (
	_ "github.com/berthdata/berth/connector/azure"
	_ "github.com/berthdata/berth/connector/duckdb"
	_ "github.com/berthdata/berth/connector/gcs"
	_ "github.com/berthdata/berth/connector/mysql"
	_ "github.com/berthdata/berth/connector/postgres"
	_ "github.com/berthdata/berth/connector/s3"
	_ "github.com/berthdata/berth/connector/sftp"
)
