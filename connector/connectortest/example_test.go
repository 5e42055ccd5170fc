package connectortest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// This is the body of a test that puts the local connector through the suite.
func Example() {
	var t *testing.T // the test's
	claims := connectortest.Capabilities{
		Tables: true,
		TableEffects: []effects.Effect{
			effects.StoreRows{}, effects.CreateTable{}, effects.AppendRows{}, effects.UpsertRows{}, effects.UpdateRows{}, effects.DeleteRows{},
			effects.AlterTable{}, effects.DropTable{},
		},
		Files:       true,
		FileEffects: []effects.Effect{effects.WriteFile{}, effects.DeleteFile{}, effects.Move{}},
	}
	claims.Run(t, func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
		config := local.Config{Root: localtest.New(t, local.Config{}, setup.Files).Root(), Tables: map[string]local.Table{}}
		for _, table := range setup.Tables {
			config.Tables[table.Name] = local.Table{Path: table.Name + ".parquet", Key: table.Key, Options: formats.Options{Columns: table.Columns}}
		}
		return func() (connector.Connector, error) { return local.Open(config) }
	})
}
