package rowedit

import (
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// A spool keeps batches in a temporary file. They are written once, and can then be read many times.
type spool struct {
	schema *arrow.Schema
	file   *os.File
	writer *ipc.Writer // nil once reading has begun
	size   int64
}

func newSpool(schema *arrow.Schema) (*spool, error) {
	file, err := createTemporaryFile()
	if err != nil {
		return nil, err
	}
	s := &spool{schema: schema, file: file}
	s.writer = ipc.NewWriter(s, ipc.WithSchema(schema))
	return s, nil
}

// Write implements [io.Writer] for the Arrow IPC writer, and counts the bytes.
func (s *spool) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	s.size += int64(n)
	return n, err
}

func (s *spool) write(batch arrow.RecordBatch) error { return spoolError(s.writer.Write(batch)) }

// read ends the writing, and returns all the batches. The caller releases the result.
func (s *spool) read() (array.RecordReader, error) {
	if writer := s.writer; writer != nil {
		s.writer = nil
		if err := writer.Close(); err != nil {
			return nil, spoolError(err)
		}
	}
	rows, err := ipc.NewReader(io.NewSectionReader(s.file, 0, s.size))
	if err != nil {
		return nil, spoolError(err)
	}
	return rows, nil
}

func (s *spool) close() { removeTemporaryFile(s.file) }

// createTemporaryFile returns an empty file, which the caller must pass to removeTemporaryFile.
func createTemporaryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "berth-rows-")
	if err != nil {
		return nil, spoolError(err)
	}
	// Removing the name now means that a crash leaves nothing behind. On a system that cannot
	// remove an open file, removeTemporaryFile removes it.
	_ = os.Remove(file.Name())
	return file, nil
}

func removeTemporaryFile(file *os.File) {
	file.Close()
	os.Remove(file.Name())
}

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("keeping rows in a temporary file (set TMPDIR to use another folder): %w", err)
}
