package s3

import (
	"context"
	"errors"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/remote"
)

// A driver is the [bucket.Driver] of S3. A version is an ETag.
type driver struct {
	bucket.Client
	api    *s3.Client
	bucket *string
}

func (d driver) List(ctx context.Context, q remote.Query) (page remote.Page, _ error) {
	in := &s3.ListObjectsV2Input{
		Bucket: d.bucket, Prefix: &q.Prefix, MaxKeys: bucket.Optional(q.PageSize), ContinuationToken: bucket.Optional(q.Token),
		EncodingType: types.EncodingTypeUrl, // XML cannot carry every key as it is.
	}
	if q.Depth == 1 {
		in.Delimiter = new("/")
	}
	out, err := d.api.ListObjectsV2(ctx, in)
	if err != nil {
		return page, classify(err)
	}
	for _, o := range out.Contents {
		key := aws.ToString(o.Key)
		if out.EncodingType == types.EncodingTypeUrl {
			if key, err = url.QueryUnescape(key); err != nil {
				return page, connector.Errorf(connector.ErrUnsupported, "the server lists a malformed key: %w", err)
			}
		}
		page.Files = append(page.Files, remote.Info{Key: key, Version: version(o.ETag), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)})
	}
	if page.Next = aws.ToString(out.NextContinuationToken); page.Next == "" && aws.ToBool(out.IsTruncated) {
		return page, connector.Errorf(connector.ErrUnsupported, "the server truncated a listing and sent no continuation token")
	}
	return page, nil
}

func (d driver) Stat(ctx context.Context, key string) (remote.Info, error) {
	out, err := d.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: d.bucket, Key: &key})
	if err != nil {
		return remote.Info{}, classify(err)
	}
	if out.ContentLength == nil {
		return remote.Info{}, connector.Errorf(connector.ErrUnsupported, "the server does not report the size of the stored object")
	}
	return remote.Info{
		Version: version(out.ETag), Size: *out.ContentLength, Modified: aws.ToTime(out.LastModified), Writer: out.Metadata[bucket.WriterKey],
	}, nil
}

func (d driver) Read(ctx context.Context, file remote.Info, p []byte, off int64) (int, error) {
	out, err := d.api.GetObject(ctx, &s3.GetObjectInput{
		Bucket: d.bucket, Key: &file.Key, IfMatch: new(bucket.Quote(file.Version)), Range: new(bucket.RangeOf(p, off)),
	})
	if err != nil {
		return 0, classify(err)
	}
	return bucket.RangeResponse{Version: version(out.ETag), Range: aws.ToString(out.ContentRange), Length: aws.ToInt64(out.ContentLength), Body: out.Body}.Fill(file, p, off)
}

func version(etag *string) string { return bucket.Unquote(aws.ToString(etag)) }

// classify converts an error of the client library into one that a driver may return. It returns nil for nil.
func classify(err error) error {
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || response.HTTPStatusCode() == 0 {
		return bucket.NetworkError(err)
	}
	var code string
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	return bucket.StatusError(response.HTTPStatusCode(), code)
}
