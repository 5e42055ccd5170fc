package storetest

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
)

// WantRotation checks that an open connection picks up a rotated secret. It writes first and then second
// to the secret's file, and checks each time that the next request carries the text just written.
func WantRotation(t *testing.T, first, second string, open func(addr string, secret connector.Secret) (Conn, error)) {
	requests := make(chan string, 1)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dump, _ := httputil.DumpRequest(r, false)
		requests <- string(dump)
		w.WriteHeader(http.StatusNotFound)
	}))
	defer mock.Close()
	secret := connector.Secret{Path: filepath.Join(t.TempDir(), "secret")}
	conn, err := open(mock.Listener.Addr().String(), secret)
	Must(t, err)
	defer conn.Close()
	for _, text := range []string{first, second} {
		Must(t, os.WriteFile(secret.Path, []byte(text+"\n"), 0o600))
		_, err := conn.Stat(t.Context(), "f")
		if WantError(t, "asking the mock", err, connector.ErrNotFound); t.Failed() {
			return
		}
		if request := <-requests; !strings.Contains(request, text) {
			t.Errorf("%s is not in\n%s", text, request)
		}
	}
}
