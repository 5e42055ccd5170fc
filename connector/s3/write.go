package s3

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/remote"
)

func (d driver) Put(ctx context.Context, w bucket.Write) error {
	if w.Parts() > 1 {
		return d.putParts(ctx, w)
	}
	part, err := w.Part(0)
	if err != nil {
		return err
	}
	match, noneMatch := w.Conditions()
	_, err = d.api.PutObject(ctx, &s3.PutObjectInput{
		Bucket: d.bucket, Key: &w.Key, IfMatch: match, IfNoneMatch: noneMatch,
		Body: part, ContentMD5: checksum(part),
		Metadata: w.AllMetadata(), Tagging: bucket.Optional(w.Tags), StorageClass: types.StorageClass(w.StorageClass),
		ContentType: &w.ContentType, ContentEncoding: bucket.Optional(w.ContentEncoding), ContentLanguage: bucket.Optional(w.ContentLanguage),
		ContentDisposition: bucket.Optional(w.ContentDisposition), CacheControl: bucket.Optional(w.CacheControl), Expires: expires(w),
		ServerSideEncryption: types.ServerSideEncryption(w.Encryption), SSEKMSKeyId: bucket.Optional(w.EncryptionKey), BucketKeyEnabled: w.BucketKey,
	})
	return classify(err)
}

func (d driver) putParts(ctx context.Context, w bucket.Write) (err error) {
	upload, err := d.api.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: d.bucket, Key: &w.Key,
		Metadata: w.AllMetadata(), Tagging: bucket.Optional(w.Tags), StorageClass: types.StorageClass(w.StorageClass),
		ContentType: &w.ContentType, ContentEncoding: bucket.Optional(w.ContentEncoding), ContentLanguage: bucket.Optional(w.ContentLanguage),
		ContentDisposition: bucket.Optional(w.ContentDisposition), CacheControl: bucket.Optional(w.CacheControl), Expires: expires(w),
		ServerSideEncryption: types.ServerSideEncryption(w.Encryption), SSEKMSKeyId: bucket.Optional(w.EncryptionKey), BucketKeyEnabled: w.BucketKey,
	})
	if err != nil {
		return bucket.Harmless(classify(err))
	}
	defer func() {
		if err != nil { // Abort the upload, since S3 charges for abandoned parts.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			_, _ = d.api.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: d.bucket, Key: &w.Key, UploadId: upload.UploadId})
		}
	}()
	parts := make([]types.CompletedPart, w.Parts())
	err = w.SendParts(ctx, func(ctx context.Context, i int, part bucket.Part) error {
		number := int32(i + 1)
		out, err := d.api.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: d.bucket, Key: &w.Key, UploadId: upload.UploadId, PartNumber: &number, Body: part, ContentMD5: checksum(part),
		})
		if err == nil {
			parts[i] = types.CompletedPart{PartNumber: &number, ETag: out.ETag}
		}
		return classify(err)
	})
	if err != nil {
		return err
	}
	match, noneMatch := w.Conditions()
	_, err = d.api.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: d.bucket, Key: &w.Key, IfMatch: match, IfNoneMatch: noneMatch,
		UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return classify(err)
}

func checksum(part bucket.Part) *string { return new(base64.StdEncoding.EncodeToString(part.MD5)) }

func (d driver) Delete(ctx context.Context, file remote.Info) error {
	_, err := d.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: d.bucket, Key: &file.Key, IfMatch: new(bucket.Quote(file.Version))})
	return classify(err)
}
