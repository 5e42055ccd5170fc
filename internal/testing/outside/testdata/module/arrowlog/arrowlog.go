// Package arrowlog is a connector from outside Berth. A table is a log of Arrow IPC files in
// one directory, named TABLE.0, TABLE.1 and so on. Its version is the number of those files,
// and its one effect, AppendRows, adds the next.
package arrowlog

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/connector/tableset"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

// Config is the connection's entry in berth.json.
type Config struct {
	Dir    string           `json:"dir"` // must exist
	Tables map[string]Table `json:"tables"`
}

// A Table declares a log. Its key is listed, but not enforced.
type Table struct {
	Columns connector.Columns `json:"columns"`
	Key     []string          `json:"key"`
}

func init() {
	connector.Register("arrowlog", func(settings connector.Settings) (connector.Connector, error) {
		var config Config
		if err := settings.Decode(&config); err != nil {
			return nil, err
		}
		config.Dir = settings.Path(config.Dir)
		return Open(settings.Name, config), nil
	})
}

// Conn gets its reads from package tableset, and its plans and recovery from package outbox.
type Conn struct {
	*tableset.Conn
	*outbox.Outbox[int]
}

// Open returns a connection with the given name.
func Open(name string, config Config) Conn {
	var tables []tableset.Table
	for table, declared := range config.Tables {
		source := connector.Source{Name: table, Key: declared.Key, Effects: []string{effects.AppendRows{}.Kind()}}
		tables = append(tables, tableset.Table{Source: source, Pin: func(context.Context) (tableset.Snapshot, error) { return logs{name, config}.pin(table) }})
	}
	return Conn{tableset.New(name, tables...), outbox.New(logs{name, config}, outbox.Options{Connection: name, Dir: filepath.Join(config.Dir, ".berth")})}
}

type logs struct {
	name string
	Config
}

func (l logs) path(table string, n int) string {
	return filepath.Join(l.Dir, table+"."+strconv.Itoa(n))
}

// pin reads the files that a table has now.
func (l logs) pin(table string) (tableset.Snapshot, error) {
	var files [][]byte
	for {
		data, err := os.ReadFile(l.path(table, len(files)))
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return tableset.Snapshot{}, err
		}
		files = append(files, data)
	}
	batches := func(context.Context, formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			for _, data := range files {
				reader, err := ipc.NewReader(bytes.NewReader(data))
				for err == nil && reader.Next() {
					reader.RecordBatch().Retain() // yield takes over one reference.
					if !yield(reader.RecordBatch(), nil) {
						return
					}
				}
				if err == nil {
					err = reader.Err()
				}
				if err != nil && !yield(nil, err) {
					return
				}
			}
		}
	}
	return tableset.Snapshot{Schema: l.Tables[table].Columns.Schema(), Version: strconv.Itoa(len(files)), Batches: batches}, nil
}
