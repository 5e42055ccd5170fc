// Berth reads and changes a folder of CSV, Parquet, JSON, Excel and Iceberg files
// as typed tables. Run "berth --help" for its commands.
//
// To build the command with other formats or connectors, copy this file and change its imports.
package main

import (
	"github.com/berthdata/berth/cli"

	// Importing a connector registers it, so that berth.json can name it.
	_ "github.com/berthdata/berth/connector/azure"
	_ "github.com/berthdata/berth/connector/duckdb"
	_ "github.com/berthdata/berth/connector/gcs"
	_ "github.com/berthdata/berth/connector/mysql"
	_ "github.com/berthdata/berth/connector/postgres"
	_ "github.com/berthdata/berth/connector/s3"
	_ "github.com/berthdata/berth/connector/sftp"
)

func main() { cli.Main() }
