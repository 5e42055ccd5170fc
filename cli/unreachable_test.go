package cli

import (
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestOnlyNamedConnectionsAreContacted has a server that turns everyone away.
func TestOnlyNamedConnectionsAreContacted(t *testing.T) {
	var contacts atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			contacts.Add(1)
		}
	}
	server.Config.ReadHeaderTimeout = 500 * time.Millisecond // A database's client sends no header.
	server.Start()
	t.Cleanup(server.Close)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	commands := maps.Clone(scriptCommands)
	commands["uncontacted"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		if n := contacts.Load(); n > 0 {
			ts.Fatalf("the server was contacted %d times", n)
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/unreachable", Cmds: commands, Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "PORT="+port, "SECRET=sesame")
		return nil
	}})
}
