// Package page has the imports and variables that the Go blocks of every page may use.
package page

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/cli"
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/connector/iofs"
	"github.com/berthdata/berth/connector/s3"
	"github.com/berthdata/berth/connector/tableset"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/lines"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
	"github.com/berthdata/berth/upload"
)

var (
	ctx  context.Context
	t    *testing.T
	conn *local.Conn
	run  connector.Run
	rows array.RecordReader
)

type Order struct {
	ID     int64
	Status string
}

// The compiler requires each import to be used.
var (
	_, _, _, _, _, _ = strings.Cut, lines.Define, zip.OpenReader, json.Marshal, iofs.Open, upload.Read
	_, _, _, _, _, _ = errors.Is, fmt.Print, io.EOF, log.Print, os.Open, time.Now
	_, _, _, _, _, _ = connectortest.Run, duckdb.Open, s3.Open, formats.Read, ingest.Run, query.Read
	_, _, _, _, _, _ = arrow.NULL, effects.Applied, localtest.New, cli.Main, tableset.New, journal.Open
)
