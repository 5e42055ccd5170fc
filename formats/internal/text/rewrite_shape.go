package text

import (
	"bytes"
	"io"

	"github.com/berthdata/berth/connector"
)

// recordedHeadBytes is how much of an edited file's body its shape is found from again.
const recordedHeadBytes = 256 << 10

// A headRecorder keeps the first bytes that are written through it.
type headRecorder struct {
	io.Writer
	limit int
	head  []byte
}

func (h *headRecorder) Write(p []byte) (int, error) {
	h.head = append(h.head, p[:min(len(p), h.limit-len(h.head))]...)
	return h.Writer.Write(p)
}

// checkShapeIsKept refuses an edit after which the file, under the options that are
// stored with it, would be read with another header or with its fields in other columns.
func (t *Table) checkShapeIsKept(written *headRecorder) error {
	edited := t.Input
	edited.File, edited.Options = bytes.NewReader(written.head), t.layout.Options
	kept, err := t.KeepsShape(edited)
	// The mere start of a file may end within a record, a character or a compressed block.
	if isCutOff := len(written.head) == written.limit; kept || err != nil && isCutOff {
		return nil
	}
	return connector.Errorf(connector.ErrInvalid, "%s: after this change the file would be read with another header or other columns; "+
		"give it a header that names every field, for example by storing the table over it, and try again", t.Name)
}
