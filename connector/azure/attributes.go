package azure

import (
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"github.com/berthdata/berth/connector/internal/bucket"
)

func (d driver) Attributes(ctx context.Context, key string) (bucket.Attributes, string, error) {
	out, err := d.api.NewBlobClient(key).GetProperties(ctx, nil)
	if err != nil {
		return bucket.Attributes{}, "", classify(err)
	}
	found := bucket.Attributes{
		Metadata:    map[string]string{},
		ContentType: text(out.ContentType), ContentEncoding: text(out.ContentEncoding), ContentLanguage: text(out.ContentLanguage),
		ContentDisposition: text(out.ContentDisposition), CacheControl: text(out.CacheControl),
		EncryptionKey: text(out.EncryptionScope),
	}
	for name, value := range out.Metadata { // The names came as HTTP headers, which lose their case. Azure ignores case.
		found.Metadata[strings.ToLower(name)] = text(value)
	}
	if out.AccessTierInferred == nil || !*out.AccessTierInferred { // An inferred tier follows the account's default.
		found.StorageClass = text(out.AccessTier)
	}
	return found, version(out.ETag), nil
}

func headersOf(w bucket.Write) *blob.HTTPHeaders {
	return &blob.HTTPHeaders{
		BlobContentType: &w.ContentType, BlobContentEncoding: bucket.Optional(w.ContentEncoding), BlobContentLanguage: bucket.Optional(w.ContentLanguage),
		BlobContentDisposition: bucket.Optional(w.ContentDisposition), BlobCacheControl: bucket.Optional(w.CacheControl),
	}
}

func metadataOf(w bucket.Write) map[string]*string {
	metadata := map[string]*string{}
	for name, value := range w.AllMetadata() {
		metadata[name] = &value
	}
	return metadata
}

func tierOf(w bucket.Write) *blob.AccessTier { return bucket.Optional(blob.AccessTier(w.StorageClass)) }

func scopeOf(w bucket.Write) *blob.CPKScopeInfo {
	return &blob.CPKScopeInfo{EncryptionScope: bucket.Optional(w.EncryptionKey)}
}
