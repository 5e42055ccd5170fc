package iceberg

import (
	"cmp"
	"crypto/rand"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/berthdata/berth/formats"
)

// A fileStager names the new files of one commit, and creates them in a Stage.
type fileStager struct {
	stage  formats.Stage
	paths  pathResolver
	prefix string // random, so that no other commit has the same names
	count  int
}

func newFileStager(stage formats.Stage, paths pathResolver) *fileStager {
	return &fileStager{stage: stage, paths: paths, prefix: strings.ToLower(rand.Text())}
}

// create starts a file in a subfolder of the table, and returns the location to record for it.
func (s *fileStager) create(subfolder, extension string) (_ io.WriteCloser, location string, _ error) {
	s.count++
	name := subfolder + "/" + s.prefix + "-" + strconv.Itoa(s.count) + extension
	w, err := s.stage.Create(path.Join(s.paths.tablePath, name))
	return w, s.paths.locationOf(name), err
}

// writeAvro stages a manifest or a manifest list, and returns its location.
func (s *fileStager) writeAvro(content []byte) (location string, _ error) {
	w, location, err := s.create("metadata", ".avro")
	if err != nil {
		return "", err
	}
	_, err = w.Write(content)
	return location, cmp.Or(err, w.Close())
}

// isStaged reports whether a path is that of one of this commit's files.
func (s *fileStager) isStaged(name string) bool { return strings.HasPrefix(path.Base(name), s.prefix) }

func retireAll(stage formats.Stage, paths []string) error {
	for _, name := range paths {
		if err := stage.Retire(name); err != nil {
			return err
		}
	}
	return nil
}
