package local_test

import (
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

func TestIcebergConformance(t *testing.T) {
	claims := fileTableClaims
	claims.TableEffects = slices.Concat(claims.TableEffects, []effects.Effect{effects.ReplaceRows{}, effects.CompactTable{}, effects.ExpireSnapshots{}, effects.MaintainTable{}})
	claims.UnsupportedTypes = []connector.Type{connector.Timestamp.WithDigits(9)}
	layouts := map[string][]string{"whole": nil, "in buckets": {"bucket(3, id)"}}
	for _, name := range testenv.Effort([]string{"in buckets"}, []string{"whole", "in buckets"}) {
		partition := layouts[name]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			claims.Run(t, func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
				config := local.Config{Root: localtest.New(t, local.Config{}, setup.Files).Root(), DefaultFormat: "iceberg", Tables: map[string]local.Table{}}
				for _, table := range setup.Tables {
					config.Tables[table.Name] = local.Table{
						Path: "warehouse/" + table.Name, Format: "iceberg", Key: table.Key, Partition: partition, Options: formats.Options{Columns: table.Columns},
					}
				}
				return func() (connector.Connector, error) { return local.Open(config) }
			})
		})
	}
}
