package database_test

import (
	"bytes"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

var encrypted = []string{postgresTLS, pgBouncerTLS, mariaDBTLS, mySQL8TLS}

// unrelatedCA returns a PEM file with a certificate that has not signed the servers'.
func unrelatedCA(f *fixture) string {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	path := filepath.Join(f.TempDir(), "ca.pem")
	f.must(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return path
}

func TestEachTLSModeChecksWhatItPromises(t *testing.T) {
	each(t, encrypted, func(f *fixture) {
		f.createPeople()
		named, unnamed, ours, other := f.server.Host, "localhost", f.server.CA, unrelatedCA(f)
		for _, c := range []struct{ mode, host, ca, refusal string }{
			{"verify", named, ours, ""},
			{"verify", unnamed, ours, `set "tls" to "verify_ca"`},
			{"verify", named, other, `set "ca"`},
			{"verify", named, "", `set "ca"`},
			{"verify_ca", unnamed, ours, ""},
			{"verify_ca", named, other, `set "ca"`},
			{"unverified", unnamed, "", ""},
		} {
			server := f.server
			server.TLS, server.Host, server.CA = c.mode, c.host, c.ca
			rows, err := f.through(server).read(connector.Scan{Source: "people"})
			if c.refusal == "" && len(rows) != 2 || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
				f.Errorf("%+v: got %q, %v", c, rows, err)
			}
		}
		withoutCA := f.server
		withoutCA.TLS, withoutCA.CA = "verify_ca", ""
		_, err := open(f.kind, withoutCA)
		f.wantError(err, connector.ErrInvalid, `needs "ca"`)
	})
}

func TestRowsAreEncryptedOnTheWire(t *testing.T) {
	each(t, encrypted, func(f *fixture) {
		f, proxy := f.proxied()
		var isExposed atomic.Bool
		proxy.Follow(func(data []byte, _ bool) testenv.Action {
			if bytes.Contains(data, []byte("person 0000")) {
				isExposed.Store(true)
			}
			return testenv.Pass
		})
		f.do(effects.CreateTable{Table: "people", Rows: crowd(1000)})
		f.wantRows("people", crowd(1000))
		if isExposed.Load() {
			f.Error("rows have crossed the network in plain text")
		}
	})
}
