package local_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// fileTableClaims are the capabilities of a connection whose tables are files or folders.
var fileTableClaims = connectortest.Capabilities{
	Tables:       true,
	Transactions: true,
	TableEffects: []effects.Effect{
		effects.StoreRows{}, effects.CreateTable{}, effects.AppendRows{}, effects.UpsertRows{}, effects.UpdateRows{}, effects.DeleteRows{},
		effects.AlterTable{}, effects.DropTable{},
	},
	Files:       true,
	FileEffects: []effects.Effect{effects.WriteFile{}, effects.DeleteFile{}, effects.Move{}},
}

func conformingBackend(format string) connectortest.Backend {
	return func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
		root := localtest.New(t, local.Config{}, setup.Files).Root()
		config := local.Config{Root: root, DefaultFormat: format, Tables: map[string]local.Table{}}
		for _, table := range setup.Tables {
			options := formats.Options{Columns: table.Columns}
			config.Tables[table.Name] = local.Table{Path: table.Name + "." + format, Key: table.Key, Options: options}
		}
		return func() (connector.Connector, error) { return local.Open(config) }
	}
}

func TestConformance(t *testing.T) {
	for _, format := range testenv.Effort([]string{"csv"}, []string{"csv", "tsv", "jsonl", "parquet"}) {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			fileTableClaims.Run(t, conformingBackend(format))
		})
	}
}
