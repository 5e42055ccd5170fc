package storetest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"reflect"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/effects"
)

// CommonAttributes returns a value for each attribute that every service has.
func CommonAttributes() bucket.Attributes {
	return bucket.Attributes{
		Metadata:    map[string]string{"origin": "till 7"},
		ContentType: "application/x-orders", ContentEncoding: "br", ContentLanguage: "nb", ContentDisposition: "attachment", CacheControl: "no-store",
	}
}

// testCopiedAttributes checks that a copy has the attributes of its source, whether it
// is sent whole or in parts.
func (b Bucket) testCopiedAttributes(p *place) {
	conn := p.open(p.Addr)
	for name, content := range map[string]string{"small.csv": "x", "large.csv": strings.Repeat("x", bucket.PartSize+1)} {
		source := NewWrite(p.folder+"/"+name, "", content)
		source.Attributes = b.Attributes
		Must(p, b.Driver.Put(p.Context(), source))
		plan := Preview(p, conn, effects.WriteFile{Path: "done/" + name, Ref: connector.ContentRef{Resource: name}})
		_ = WantApply(p, p.open(p.Addr), plan, effects.Applied)

		got, _, err := b.Driver.Attributes(p.Context(), p.folder+"/done/"+name)
		Must(p, err)
		delete(got.Metadata, bucket.WriterKey)
		if !reflect.DeepEqual(got, b.Attributes) {
			p.Errorf("the copy of %s has\n%+v, want\n%+v", name, got, b.Attributes)
		}
	}
}

// WantCopiedOnWire checks the attributes that no test server stores. A mock describes an object with the given
// headers and body. The request that writes a copy of it must contain each of wanted, which are in lower case.
func WantCopiedOnWire(t *testing.T, connect func(addr string) (bucket.Driver, error), headers map[string]string, body string, wanted ...string) {
	writes := make(chan string, 8)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			dump, _ := httputil.DumpRequest(r, true)
			writes <- strings.ToLower(string(dump))
			w.WriteHeader(http.StatusForbidden)
			return
		}
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		_, _ = io.WriteString(w, body)
	}))
	defer mock.Close()
	d, err := connect(mock.Listener.Addr().String())
	Must(t, err)
	defer d.Close()
	for _, content := range []string{"x", strings.Repeat("x", bucket.PartSize+1)} {
		write := NewWrite("copy", "", content)
		write.Attributes, _, err = d.Attributes(t.Context(), "source")
		Must(t, err)
		WantError(t, "writing to the mock", d.Put(t.Context(), write), connector.ErrInvalid)
		request := <-writes
		for _, want := range wanted {
			if !strings.Contains(request, want) {
				t.Errorf("%s is not in\n%.2000s", want, request)
			}
		}
	}
}
