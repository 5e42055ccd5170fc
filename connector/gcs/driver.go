package gcs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/remote"
)

// A driver is the [bucket.Driver] of GCS. A version is a generation.
type driver struct {
	bucket.Client
	objects *storage.ObjectsService
	bucket  string
}

func (d driver) List(ctx context.Context, q remote.Query) (page remote.Page, _ error) {
	call := d.objects.List(d.bucket).Prefix(q.Prefix).PageToken(q.Token).Fields("nextPageToken", "items(name,generation,size,timeCreated)")
	if q.Depth == 1 {
		call.Delimiter("/")
	}
	if q.PageSize > 0 {
		call.MaxResults(int64(q.PageSize))
	}
	out, err := call.Context(ctx).Do()
	if err != nil {
		return page, classify(err)
	}
	for _, o := range out.Items {
		page.Files = append(page.Files, describe(o))
	}
	page.Next = out.NextPageToken
	return page, nil
}

func (d driver) Stat(ctx context.Context, key string) (remote.Info, error) {
	o, err := d.objects.Get(d.bucket, key).Context(ctx).Do()
	if err != nil {
		return remote.Info{}, classify(err)
	}
	return describe(o), nil
}

func (d driver) Attributes(ctx context.Context, key string) (bucket.Attributes, string, error) {
	o, err := d.objects.Get(d.bucket, key).Context(ctx).Do()
	if err != nil {
		return bucket.Attributes{}, "", classify(err)
	}
	// An object names the version of its KMS key, but a write takes only the key.
	kmsKey, _, _ := strings.Cut(o.KmsKeyName, "/cryptoKeyVersions/")
	return bucket.Attributes{
		Metadata: o.Metadata, StorageClass: o.StorageClass, CustomTime: o.CustomTime, EncryptionKey: kmsKey,
		ContentType: o.ContentType, ContentEncoding: o.ContentEncoding, ContentLanguage: o.ContentLanguage,
		ContentDisposition: o.ContentDisposition, CacheControl: o.CacheControl,
	}, describe(o).Version, nil
}

// describe uses the creation time of the generation, which does not change when only metadata does.
func describe(o *storage.Object) remote.Info {
	created, _ := time.Parse(time.RFC3339, o.TimeCreated)
	return remote.Info{Key: o.Name, Version: strconv.FormatInt(o.Generation, 10), Size: int64(o.Size), Modified: created, Writer: o.Metadata[bucket.WriterKey]}
}

// generation parses a version. It returns 0 for an empty one, which as a precondition means that the object
// must not exist.
func generation(version string) int64 {
	n, _ := strconv.ParseInt(version, 10, 64)
	return n
}

func (d driver) Read(ctx context.Context, file remote.Info, p []byte, off int64) (int, error) {
	call := d.objects.Get(d.bucket, file.Key).Generation(generation(file.Version))
	call.Header().Set("Range", bucket.RangeOf(p, off))
	out, err := call.Context(ctx).Download() //nolint:bodyclose // Fill closes it.
	if err != nil {
		return 0, classify(err)
	}
	version := cmp.Or(out.Header.Get("X-Goog-Generation"), file.Version)
	return bucket.RangeResponse{Version: version, Range: out.Header.Get("Content-Range"), Length: out.ContentLength, Body: out.Body}.Fill(file, p, off)
}

// storedBytesTransport is a transport that asks for an object's stored bytes. Otherwise GCS would decompress an object that
// has gzip encoding, and ignore the range. The client does not allow this header to be set on a call.
type storedBytesTransport struct{ http.RoundTripper }

func (t storedBytesTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Header.Get("Range") != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Accept-Encoding", "gzip")
	}
	return t.RoundTripper.RoundTrip(r)
}

// Put lets the client split the upload into chunks. The client retries a chunk within one resumable upload,
// which cannot create two objects.
func (d driver) Put(ctx context.Context, w bucket.Write) error {
	object := &storage.Object{
		Name: w.Key, Metadata: w.AllMetadata(), StorageClass: w.StorageClass, CustomTime: w.CustomTime,
		ContentType: w.ContentType, ContentEncoding: w.ContentEncoding, ContentLanguage: w.ContentLanguage,
		ContentDisposition: w.ContentDisposition, CacheControl: w.CacheControl,
	}
	call := d.objects.Insert(d.bucket, object)
	if w.EncryptionKey != "" {
		call.KmsKeyName(w.EncryptionKey)
	}
	chunk := min(w.Content.Size()+1, bucket.PartSize) // The client allocates a buffer of this size.
	_, err := call.IfGenerationMatch(generation(w.Replaces)).
		Media(io.NewSectionReader(w.Content, 0, w.Content.Size()), googleapi.ContentType(w.ContentType), googleapi.ChunkSize(int(chunk)), googleapi.EnableAutoChecksum()).
		Context(ctx).Do()
	return classify(err)
}

func (d driver) Delete(ctx context.Context, file remote.Info) error {
	return classify(d.objects.Delete(d.bucket, file.Key).IfGenerationMatch(generation(file.Version)).Context(ctx).Do())
}

// classify converts an error of the client library into one that a driver may return. It returns nil for nil.
func classify(err error) error {
	if response, ok := errors.AsType[*googleapi.Error](err); ok {
		var code string
		if len(response.Errors) > 0 {
			code = response.Errors[0].Reason
		}
		return bucket.StatusError(response.Code, code)
	}
	if response, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if response.Response.StatusCode >= 500 {
			return bucket.StatusError(response.Response.StatusCode, "")
		}
		return connector.Errorf(connector.ErrInvalid, "authentication failed with status %d; check the credentials", response.Response.StatusCode)
	}
	return bucket.NetworkError(err)
}
