package storetest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// An httpFault is an error that a gateway answers in place of the server.
type httpFault struct {
	status    int
	body      string
	forwarded bool // the server carries out the request all the same
}

// openFaulty connects through a gateway. The next request that would change an object fails with the fault that is
// stored in next.
func (p *place) openFaulty() (conn Conn, next *atomic.Pointer[httpFault]) {
	if p.Addr == "" {
		p.Skip("there is no network to disturb")
	}
	next = new(atomic.Pointer[httpFault])
	// The Host header stays as it is, since it is signed.
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", p.Addr }}
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var fault *httpFault
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			fault = next.Swap(nil)
		}
		if fault == nil {
			forward.ServeHTTP(w, r)
			return
		}
		if fault.forwarded {
			forward.ServeHTTP(httptest.NewRecorder(), r)
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(fault.status)
		_, _ = io.WriteString(w, fault.body)
	}))
	p.Cleanup(gateway.Close)
	return p.open(gateway.Listener.Addr().String()), next
}

// testServerErrors checks that a write, a copy and a delete each succeed despite one error from the server.
func testServerErrors(p *place) {
	conn, next := p.openFaulty()
	for _, fault := range []httpFault{
		{status: http.StatusInternalServerError, forwarded: true}, {status: http.StatusServiceUnavailable}, {status: http.StatusTooManyRequests},
	} {
		apply := func(effect effects.Effect) {
			p.Helper()
			plan := Preview(p, conn, effect)
			next.Store(&fault)
			_ = WantApply(p, conn, plan, effects.Applied)
			if next.Load() != nil {
				p.Fatalf("%s did not meet the status %d", effect.Kind(), fault.status)
			}
		}
		content := fmt.Sprint(fault.status)
		apply(Write("f", content))
		apply(effects.WriteFile{Path: "copy", Ref: connector.ContentRef{Resource: "f"}, Overwrite: true})
		apply(effects.DeleteFile{Path: "f"})
		p.wantContent(conn, "copy", content)
		_, err := Content(p, conn, "f")
		WantError(p, "reading what was deleted", err, connector.ErrNotFound)
	}
}

// testProtected checks that a 412 for a lease or a policy is reported by its code, and
// not as a conflict, and that it does not block the path.
func (b Bucket) testProtected(p *place) {
	conn, next := p.openFaulty()
	p.put("f", "first")
	for _, effect := range []effects.Effect{Write("f", "second"), effects.DeleteFile{Path: "f"}} {
		plan := Preview(p, conn, effect)
		next.Store(&httpFault{status: http.StatusPreconditionFailed, body: b.Protection})
		err := WantApply(p, conn, plan, effects.Failed)
		if WantError(p, effect.Kind(), err, connector.ErrInvalid); !strings.Contains(err.Error(), b.ProtectionCode) {
			p.Errorf("%v does not name %s", err, b.ProtectionCode)
		}
		_ = WantApply(p, conn, plan, effects.Applied)
	}
}
