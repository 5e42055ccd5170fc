package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"

	"github.com/berthdata/berth/connector"
)

// The record of a name's attachments is one JSON object, whose last member is the CRC-32 of
// all the bytes before that member:
//
//	{"accepted":[…],"checksum":"1c291ca3"}
//
// Earlier releases wrote no checksum, and their records are read without one.

func checksumSuffix(body []byte) []byte {
	return fmt.Appendf(nil, `,"checksum":"%08x"}`, crc32.ChecksumIEEE(body))
}

func (j *Journal) writeAttachments(name string, s attachments) error {
	data, err := json.Marshal(&s)
	if err != nil {
		return err
	}
	body := bytes.TrimSuffix(data, []byte("}"))
	return j.write(attachmentFile(name), append(body, checksumSuffix(body)...))
}

// readAttachments returns a record that is only marked as Damaged in place of one that fails its checks.
func (j *Journal) readAttachments(name string) (attachments, error) {
	data, err := j.read(attachmentFile(name))
	if err != nil {
		return attachments{}, ignore(err, fs.ErrNotExist)
	}
	var record struct {
		attachments
		Checksum *string `json:"checksum"`
	}
	if json.Unmarshal(data, &record) != nil {
		return attachments{Damaged: true}, nil
	}
	body := data[:max(len(data)-len(checksumSuffix(nil)), 0)]
	if record.Checksum != nil && !bytes.Equal(data[len(body):], checksumSuffix(body)) {
		return attachments{Damaged: true}, nil
	}
	return record.attachments, nil
}

// ErrDamagedAttachment is wrapped by the error for an attachment whose record fails its checksum.
// That error also matches [connector.ErrParse]. Publishing another attachment under the name mends it.
var ErrDamagedAttachment = errors.New("the record is damaged")

func damagedAttachment(name string) error {
	return fmt.Errorf("%w: %w", ErrDamagedAttachment,
		&connector.ParseError{File: attachmentFile(name), Reason: "it is malformed or fails its checksum"})
}
