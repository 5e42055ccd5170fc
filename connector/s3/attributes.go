package s3

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/berthdata/berth/connector/internal/bucket"
)

func (d driver) Attributes(ctx context.Context, key string) (bucket.Attributes, string, error) {
	out, err := d.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: d.bucket, Key: &key})
	if err != nil {
		return bucket.Attributes{}, "", classify(err)
	}
	found := bucket.Attributes{
		Metadata:    out.Metadata,
		ContentType: aws.ToString(out.ContentType), ContentEncoding: aws.ToString(out.ContentEncoding), ContentLanguage: aws.ToString(out.ContentLanguage),
		ContentDisposition: aws.ToString(out.ContentDisposition), CacheControl: aws.ToString(out.CacheControl), Expires: aws.ToString(out.ExpiresString),
		StorageClass: string(out.StorageClass),
		Encryption:   string(out.ServerSideEncryption), EncryptionKey: aws.ToString(out.SSEKMSKeyId), BucketKey: out.BucketKeyEnabled,
	}
	if aws.ToInt32(out.TagCount) > 0 { // S3 gives the count only to those who may read the tags.
		found.Tags, err = d.tags(ctx, key)
	}
	return found, version(out.ETag), err
}

// tags returns an object's tags in the form of the header x-amz-tagging.
func (d driver) tags(ctx context.Context, key string) (string, error) {
	out, err := d.api.GetObjectTagging(ctx, &s3.GetObjectTaggingInput{Bucket: d.bucket, Key: &key})
	if err != nil {
		return "", classify(err)
	}
	tags := url.Values{}
	for _, tag := range out.TagSet {
		tags.Set(aws.ToString(tag.Key), aws.ToString(tag.Value))
	}
	return strings.ReplaceAll(tags.Encode(), "+", "%20"), nil
}

// expires returns the Expires header of a write, or nil if it is not a date.
func expires(w bucket.Write) *time.Time {
	when, err := http.ParseTime(w.Expires)
	if err != nil {
		return nil
	}
	return &when
}
