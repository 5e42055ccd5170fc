package iceberg

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

func init() { formats.Register(formats.Definition{Name: "iceberg", TableFormat: Format{}}) }

// Format is Apache Iceberg as a [formats.WritableFormat].
type Format struct{}

var _ formats.WritableFormat = Format{}

// Signature implements [formats.TableFormat].
func (Format) Signature() formats.Signature {
	return formats.Signature{Title: "Iceberg", MetadataDir: "metadata", PointerFile: "version-hint.text"}
}

// Detect implements [formats.TableFormat].
func (Format) Detect(ctx context.Context, dir formats.Directory) (bool, error) {
	versions, err := listMetadata(ctx, dir)
	return len(versions.all) > 0, err
}

// Open implements [formats.TableFormat].
func (Format) Open(ctx context.Context, dir formats.Directory, at formats.TimeTravel) (formats.SnapshotTable, error) {
	t, err := openTable(ctx, dir, at)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// New implements [formats.WritableFormat].
func (Format) New(dir formats.Directory) formats.WritableTable { return newTable(dir) }

// CheckColumns refuses times with more than six digits of a second, which format version 2 cannot store.
func (Format) CheckColumns(columns connector.Columns) error {
	const microsecondDigits = 6
	for _, c := range columns {
		element := c.Type
		for element.Kind() == connector.KindArray {
			element = element.Elem()
		}
		if element.Scale() > microsecondDigits && element.Kind() != connector.KindDecimal {
			return connector.Errorf(connector.ErrUnsupported, "column %q is %s, and Iceberg's version 2 stops at microseconds", c.Name, c.Type)
		}
	}
	return nil
}
