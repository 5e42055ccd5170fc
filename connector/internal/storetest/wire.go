package storetest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/remote"
)

// A Wire says what a driver's requests must hold, in lower case. The version is 7.
type Wire struct {
	Connect                       func(addr string) (bucket.Driver, error)
	Create, Replace, Delete, Read string
	Secrets                       []string
}

// RunWire checks a driver against a mock that refuses every request by echoing it.
// It needs no server, and so proves the conditions that an emulator ignores.
// The mock also stands for each SDK's metadata service, which is not to be asked.
func RunWire(t *testing.T, w Wire) {
	file := remote.Info{Key: "f", Version: "7", Size: 9}
	for status, kind := range map[int]error{
		http.StatusPreconditionFailed: connector.ErrChanged, http.StatusForbidden: connector.ErrInvalid,
		http.StatusTemporaryRedirect: connector.ErrInvalid, http.StatusInternalServerError: nil, http.StatusServiceUnavailable: nil,
	} {
		requests := make(chan string, 100)
		mock := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
			dump, _ := httputil.DumpRequest(r, true)
			requests <- strings.ToLower(string(dump))
			answer.Header().Set("Location", "/elsewhere")
			answer.WriteHeader(status)
			code := "Echo"
			if status == http.StatusPreconditionFailed {
				code = "PreconditionFailed"
			}
			_, _ = io.WriteString(answer, "<Error><Code>"+code+"</Code><Message>"+strings.ReplaceAll(string(dump), "&", " ")+"</Message></Error>")
		}))
		t.Setenv("GCE_METADATA_HOST", mock.Listener.Addr().String())
		for _, variable := range []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT", "IDENTITY_ENDPOINT", "IDENTITY_HEADER"} {
			t.Setenv(variable, mock.URL)
		}
		d, err := w.Connect(mock.Listener.Addr().String())
		Must(t, err)
		check := func(want string, err error) {
			t.Helper()
			WantError(t, fmt.Sprintf("%d to %s", status, want), err, kind)
			WantNoSecret(t, fmt.Sprintf("%+v %#v", err, err), w.Secrets...)
			if n := len(requests); n != 1 {
				t.Fatalf("%d to %s: %d requests were made", status, want, n)
			}
			if request := <-requests; !strings.Contains(request, want) {
				t.Errorf("%s is not in\n%s", want, request)
			}
		}
		check(w.Create, d.Put(t.Context(), NewWrite("f", "", "x")))
		check(w.Replace, d.Put(t.Context(), NewWrite("f", "7", "x")))
		check(w.Delete, d.Delete(t.Context(), file))
		_, err = d.Read(t.Context(), file, make([]byte, 1), 0)
		check(w.Read, err)
		d.Close()
		mock.Close()
	}
}
