package storetest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
)

// WantConfigs loads entries of berth.json, given by their keys. The good entry names a missing secret, which must
// not be an error until its first use. The errors for the bad entries must not contain the password hunter2. $PORT
// stands for the port of a mock.
func WantConfigs(t *testing.T, name, good, roots string, bad ...string) {
	mock := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was made") }))
	defer mock.Close()
	_, port, _ := net.SplitHostPort(mock.Listener.Addr().String())
	expand := strings.NewReplacer("$PORT", port).Replace
	load := func(keys string) (connector.Connections, error) {
		path := filepath.Join(t.TempDir(), "berth.json")
		Must(t, os.WriteFile(path, fmt.Appendf(nil, `{"connections": {"c": {"connector": %q, %s}}}`, name, expand(keys)), 0o600))
		return connector.Load(path)
	}
	conns, err := load(good)
	Must(t, err)
	defer conns.Close()
	conn := conns["c"].(Conn)
	if strings.Join(conn.Roots(), " ") != expand(roots) {
		t.Errorf("the roots are %q, want %q", conn.Roots(), roots)
	}
	_, err = conn.Stat(t.Context(), "f")
	WantError(t, "a missing secret", err, connector.ErrInvalid)
	for _, keys := range bad {
		_, err := load(keys)
		WantError(t, keys, err, connector.ErrInvalid)
		WantNoSecret(t, fmt.Sprint(err), "hunter2")
	}
}
