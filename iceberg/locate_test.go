package iceberg

import (
	"testing"

	"github.com/berthdata/berth/connector"
)

// renameVersions gives v1 and v2 other names, and removes the hint.
func (m *fixture) renameVersions(first, second string) {
	versions := [][]byte{m.files["t/metadata/v1.metadata.json"], m.files["t/metadata/v2.metadata.json"]}
	for _, name := range []string{"v1.metadata.json", "v2.metadata.json", versionHintName} {
		delete(m.files, "t/metadata/"+name)
	}
	m.files["t/metadata/"+first+".metadata.json"], m.files["t/metadata/"+second+".metadata.json"] = versions[0], versions[1]
}

func TestLongVersionNumbersAreFound(t *testing.T) {
	for _, names := range [][2]string{
		{"v0", "v1736277200"}, {"v999999999", "v1000000000"}, {"v1736277200", "v1736277200123"}, {"v9", "v1736277200123456789"},
		{"v1", "v0000000002"}, {"00000-a", "1736277200123-b"},
	} {
		t.Run(names[1], func(t *testing.T) {
			m := twoCommits(t)
			m.renameVersions(names[0], names[1])
			m.want("", "0", "1")
			if names[1][0] == 'v' {
				m.append(`{"id":2}`)
				m.want("", "0", "1", "2")
				if files := m.names("t/metadata/*.json"); len(files) != 3 {
					t.Errorf("the commit leaves the versions %q", files)
				}
			}
		})
	}
}

func TestAVersionNumberWithNoSuccessorIsReadAndNotWritten(t *testing.T) {
	m := twoCommits(t)
	m.renameVersions("v0", "v99999999999999999999")
	m.want("", "0", "1")
	wantError(t, m.table().CheckWritable(), connector.ErrUnsupported, "v99999999999999999999")
}

func TestTheTemporaryFileOfAHadoopCommitIsNoVersion(t *testing.T) {
	m := twoCommits(t)
	m.files["t/metadata/12345678-58cc-4372-a567-0e02b2c3d479.metadata.json"] = nil
	m.append(`{"id":2}`)
	m.want("", "0", "1", "2")
}
