package azure

import (
	"context"
	"errors"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/remote"
)

// A driver is the [bucket.Driver] of Azure. A version is an ETag.
type driver struct {
	bucket.Client
	api *container.Client
}

func (d driver) List(ctx context.Context, q remote.Query) (page remote.Page, err error) {
	var items []*container.BlobItem
	items, page.Next, err = d.page(ctx, q)
	for _, item := range items {
		if p := item.Properties; !isFolder(item.Metadata) {
			page.Files = append(page.Files, remote.Info{Key: *item.Name, Version: version(p.ETag), Size: *p.ContentLength, Modified: *p.LastModified})
		}
	}
	return page, classify(err)
}

func (d driver) page(ctx context.Context, q remote.Query) (_ []*container.BlobItem, next string, _ error) {
	marker, pageSize, include := bucket.Optional(q.Token), bucket.Optional(q.PageSize), container.ListBlobsInclude{Metadata: true}
	if q.Depth == 1 {
		opts := &container.ListBlobsHierarchyOptions{Prefix: &q.Prefix, Marker: marker, MaxResults: pageSize, Include: include}
		out, err := d.api.NewListBlobsHierarchyPager("/", opts).NextPage(ctx)
		if err != nil {
			return nil, "", err
		}
		return out.Segment.BlobItems, text(out.NextMarker), nil
	}
	out, err := d.api.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &q.Prefix, Marker: marker, MaxResults: pageSize, Include: include}).NextPage(ctx)
	if err != nil {
		return nil, "", err
	}
	return out.Segment.BlobItems, text(out.NextMarker), nil
}

func (d driver) Stat(ctx context.Context, key string) (remote.Info, error) {
	out, err := d.api.NewBlobClient(key).GetProperties(ctx, nil)
	if err != nil {
		return remote.Info{}, classify(err)
	}
	if isFolder(out.Metadata) {
		return remote.Info{}, connector.Errorf(connector.ErrNotFound, "that is a folder, not a file")
	}
	return remote.Info{Version: version(out.ETag), Size: *out.ContentLength, Modified: *out.LastModified, Writer: lookUp(out.Metadata, bucket.WriterKey)}, nil
}

func (d driver) Read(ctx context.Context, file remote.Info, p []byte, off int64) (int, error) {
	out, err := d.api.NewBlobClient(file.Key).DownloadStream(ctx, &blob.DownloadStreamOptions{
		Range: blob.HTTPRange{Offset: off, Count: int64(len(p))}, AccessConditions: conditions(new(bucket.Quote(file.Version)), nil),
	})
	if err != nil {
		return 0, classify(err)
	}
	return bucket.RangeResponse{Version: version(out.ETag), Range: text(out.ContentRange), Length: *out.ContentLength, Body: out.Body}.Fill(file, p, off)
}

// isFolder reports whether a blob is a directory in an account with a hierarchical namespace.
func isFolder(metadata map[string]*string) bool {
	return strings.EqualFold(lookUp(metadata, "hdi_isfolder"), "true")
}

// lookUp returns a metadata value. It ignores the case of the key, which may have arrived as an HTTP header
// name.
func lookUp(metadata map[string]*string, key string) string {
	for k, value := range metadata {
		if strings.EqualFold(k, key) {
			return text(value)
		}
	}
	return ""
}

func version(etag *azcore.ETag) string { return bucket.Unquote(text((*string)(etag))) }

func text(optional *string) string {
	if optional == nil {
		return ""
	}
	return *optional
}

// classify converts an error of the client library into one that a driver may return. It returns nil for nil.
func classify(err error) error {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return bucket.StatusError(response.StatusCode, response.ErrorCode)
	}
	return bucket.NetworkError(err)
}
