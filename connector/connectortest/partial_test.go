package connectortest_test

import (
	"context"
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// A bucket is the local connector with no tables and no Move.
type bucket struct{ *local.Conn }

func (b bucket) Sources(ctx context.Context) ([]connector.Source, error) {
	sources, err := b.Conn.Sources(ctx)
	for i, source := range sources {
		sources[i].Effects = slices.DeleteFunc(slices.Clone(source.Effects), func(kind string) bool { return kind == "move" })
	}
	return sources, err
}

func (b bucket) Preview(ctx context.Context, items ...effects.Effect) (*effects.Plan, error) {
	if slices.ContainsFunc(items, func(item effects.Effect) bool { return item.Kind() != "write_file" && item.Kind() != "delete_file" }) {
		return nil, connector.Errorf(connector.ErrUnsupported, "a bucket only writes and deletes files")
	}
	return b.Conn.Preview(ctx, items...)
}

func TestAConnectorWithOnlyFilesPasses(t *testing.T) {
	t.Parallel()
	claims := connectortest.Capabilities{Files: true, FileEffects: []effects.Effect{effects.WriteFile{}, effects.DeleteFile{}}}
	claims.Run(t, func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
		root := localtest.New(t, local.Config{}, setup.Files).Root()
		return func() (connector.Connector, error) {
			conn, err := local.Open(local.Config{Root: root})
			return bucket{conn}, err
		}
	})
}

// A database is the local connector with no files, and no column of bytes.
type database struct{ *local.Conn }

func (d database) Sources(ctx context.Context) ([]connector.Source, error) {
	sources, err := d.Conn.Sources(ctx)
	return slices.DeleteFunc(sources, func(s connector.Source) bool { return s.Name == connector.Files || s.Name == connector.Contents }), err
}

// This test states no capabilities, so the suite takes them from Sources.
func TestAConnectorWithOnlyTablesPasses(t *testing.T) {
	t.Parallel()
	connectortest.Run(t, func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
		config := local.Config{Root: t.TempDir(), Tables: map[string]local.Table{}}
		return func() (connector.Connector, error) {
			for _, table := range setup.Tables {
				if table.Columns[1].Type == connector.Bytes {
					return nil, connector.Errorf(connector.ErrUnsupported, "no column can hold bytes")
				}
				config.Tables[table.Name] = local.Table{Path: table.Name + ".parquet", Key: table.Key}
			}
			conn, err := local.Open(config)
			return database{conn}, err
		}
	})
}
