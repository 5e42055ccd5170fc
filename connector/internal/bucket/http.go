package bucket

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
)

// A Client sends the requests of one connection.
type Client struct{ *http.Client }

// NewClient returns a client that neither decompresses responses nor follows redirects. It uses HTTP/1.1, so
// that each range request has its own connection.
func NewClient() Client {
	return Client{&http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: remote.Dial, DisableCompression: true, MaxIdleConnsPerHost: 64,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Do sends a request, and never rewinds its body. After a redirect, net/http calls GetBody before it asks whether
// to follow. Azure's SDK implements GetBody by seeking in the reader that the transport may still be sending.
func (c Client) Do(request *http.Request) (*http.Response, error) {
	once := *request
	once.GetBody = nil
	return c.Client.Do(&once)
}

// Close ends the idle network connections.
func (c Client) Close() error {
	c.CloseIdleConnections()
	return nil
}

// Optional returns a pointer to value, or nil if value is zero. SDKs leave a nil parameter out.
func Optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// RangeOf returns the Range header for reading len(p) bytes at off.
func RangeOf(p []byte, off int64) string {
	return fmt.Sprintf("bytes=%d-%d", off, off+int64(len(p))-1)
}

// Unquote returns the version that an ETag stands for. Azure lists it without quotes.
func Unquote(etag string) string { return strings.Trim(etag, `"`) }

// Quote returns the ETag of a version.
func Quote(version string) string { return `"` + version + `"` }

// A RangeResponse is the response to a range request.
type RangeResponse struct {
	Version string
	Range   string // the Content-Range header
	Length  int64
	Body    io.ReadCloser
}

// Fill reads the response into p, as the last step of [remote.Driver.Read]. It verifies the version and the
// range, since a server may have ignored either.
func (a RangeResponse) Fill(file remote.Info, p []byte, off int64) (int, error) {
	defer a.Body.Close()
	whole := a.Range == "" && off == 0 && a.Length == file.Size
	ranged := strings.HasPrefix(a.Range, fmt.Sprintf("bytes %d-", off)) && strings.HasSuffix(a.Range, fmt.Sprintf("/%d", file.Size))
	switch {
	case a.Version != file.Version:
		return 0, remote.ErrReplaced
	case !whole && !ranged:
		return 0, connector.Errorf(connector.ErrUnsupported, "the server does not send the stored bytes of the range that was asked for")
	}
	n, err := io.ReadFull(a.Body, p)
	return n, NetworkError(err)
}

// Conditions returns the values of the If-Match and If-None-Match headers for a write. Exactly one of them is nil.
func (w Write) Conditions() (match, noneMatch *string) {
	if w.Replaces == "" {
		return nil, new("*")
	}
	return new(Quote(w.Replaces)), nil
}
