package bucket

import (
	"cmp"
	"maps"
	"strings"

	"github.com/berthdata/berth/internal/filescan"
)

// Attributes are the properties that a copy of an object keeps, other than its content. An empty field gets the
// bucket's default.
type Attributes struct {
	Metadata map[string]string `json:"metadata,omitempty"`

	ContentType        string `json:"content_type,omitempty"`
	ContentEncoding    string `json:"content_encoding,omitempty"`
	ContentLanguage    string `json:"content_language,omitempty"`
	ContentDisposition string `json:"content_disposition,omitempty"`
	CacheControl       string `json:"cache_control,omitempty"`

	// StorageClass is the access tier in Azure.
	StorageClass string `json:"storage_class,omitempty"`

	// EncryptionKey names a KMS key, or in Azure an encryption scope. It is never the key itself.
	EncryptionKey string `json:"encryption_key,omitempty"`

	// Only S3 has these. Expires is an HTTP date, and Tags is a URL query.
	Encryption string `json:"encryption,omitempty"`
	BucketKey  *bool  `json:"bucket_key,omitempty"`
	Expires    string `json:"expires,omitempty"`
	Tags       string `json:"tags,omitempty"`

	// CustomTime is the timestamp, in RFC 3339, that lifecycle rules of GCS can go by.
	CustomTime string `json:"custom_time,omitempty"`
}

// withDefaults takes a missing content type from the extension of path.
func (a Attributes) withDefaults(path string) Attributes {
	a.ContentType = cmp.Or(a.ContentType, filescan.MediaTypes{}.ByName(path), filescan.UnknownMediaType)
	return a
}

// AllMetadata returns the metadata to store: that of the attributes, and the writer's identity.
func (w Write) AllMetadata() map[string]string {
	all := map[string]string{}
	maps.Copy(all, w.Metadata)
	maps.DeleteFunc(all, func(key, _ string) bool { return strings.EqualFold(key, WriterKey) })
	all[WriterKey] = w.Writer
	return all
}
