package database_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
)

func TestEachSessionReadsThePasswordFile(t *testing.T) {
	each(t, servers, func(f *fixture) {
		password, err := f.server.Password.Reveal()
		f.must(err)
		server := f.server
		server.Password = connector.Secret{Path: filepath.Join(f.TempDir(), "password")}
		f.must(os.WriteFile(server.Password.Path, []byte("outdated"), 0o600))
		conn := f.open(server)
		if _, err := conn.Sources(f.Context()); err == nil {
			f.Fatal("the server takes a wrong password")
		}
		f.must(os.WriteFile(server.Password.Path, []byte(password), 0o600))
		_, err = conn.Sources(f.Context())
		f.must(err)
	})
}
