package local

import (
	"bytes"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
)

// defaultTableFormat is the format of a table that a load creates, and of a stored basis that names no other.
const defaultTableFormat = "iceberg"

// A plan stores a commit's [formats.CommitResult.Basis] so that any process can check it. For
// every format but the default, the stored basis starts with basisPrefix, the format's name and a newline.
const basisPrefix = "format:"

func encodeBasis(format string, basis []byte) []byte {
	if format == defaultTableFormat {
		return basis
	}
	return append([]byte(basisPrefix+format+"\n"), basis...)
}

// decodeBasis undoes encodeBasis. It fails if this program has not registered the format.
func decodeBasis(stored []byte) (formats.TableWriter, []byte, error) {
	name, basis := []byte(defaultTableFormat), stored
	if rest, named := bytes.CutPrefix(stored, []byte(basisPrefix)); named {
		name, basis, _ = bytes.Cut(rest, []byte("\n"))
	}
	format, err := filescan.FormatNamed(string(name))
	if err != nil {
		return nil, nil, err
	}
	writer, err := tableWriterOf(format)
	return writer, basis, err
}

func tableWriterOf(format formats.Definition) (formats.TableWriter, error) {
	writer, ok := format.TableFormat.(formats.TableWriter)
	if !ok {
		return nil, connector.Errorf(connector.ErrUnsupported, "tables of the format %s can only be read", format.Name)
	}
	return writer, nil
}

// effectOf is the [formats.Commit.Effect] of an item.
func effectOf(plan, item string) string { return plan + "/" + item }

// checkCommit refuses a commit whose table has changed since the preview.
func (c *Conn) checkCommit(ctx context.Context, change journal.Change) error {
	writer, basis, err := decodeBasis(change.Basis)
	if err != nil {
		return err
	}
	return writer.CheckBasis(ctx, c.directory(c.disk.View(), change.Folder, connector.Limits{}), basis)
}

// findCommit tells what became of a commit that a crash interrupted.
func (c *Conn) findCommit(ctx context.Context, change journal.Change) (effects.Status, error) {
	writer, basis, err := decodeBasis(change.Basis)
	if err != nil {
		return effects.Unknown, err
	}
	dir := c.directory(c.disk.View(), change.Folder, connector.Limits{})
	return writer.FindCommit(ctx, dir, effectOf(change.Plan, change.Item), basis)
}
