package azure

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/remote"
)

func (d driver) Put(ctx context.Context, w bucket.Write) error {
	target := d.api.NewBlockBlobClient(w.Key)
	if w.Parts() > 1 {
		blocks, err := stageBlocks(ctx, target, w)
		if err != nil {
			return err
		}
		_, err = target.CommitBlockList(ctx, blocks, &blockblob.CommitBlockListOptions{
			HTTPHeaders: headersOf(w), Metadata: metadataOf(w), Tier: tierOf(w), CPKScopeInfo: scopeOf(w), AccessConditions: conditions(w.Conditions()),
		})
		return classify(err)
	}
	part, err := w.Part(0)
	if err != nil {
		return err
	}
	_, err = target.Upload(ctx, part, &blockblob.UploadOptions{
		HTTPHeaders: headersOf(w), Metadata: metadataOf(w), Tier: tierOf(w), CPKScopeInfo: scopeOf(w), AccessConditions: conditions(w.Conditions()),
		TransactionalValidation: blob.TransferValidationTypeMD5(part.MD5),
	})
	return classify(err)
}

// stageBlocks uploads the blocks of a blob and returns their IDs. The IDs are random, since all writers of a
// blob share one set of uncommitted blocks. Azure requires them to have the same length.
func stageBlocks(ctx context.Context, target *blockblob.Client, w bucket.Write) ([]string, error) {
	blocks, upload := make([]string, w.Parts()), rand.Text()
	for i := range blocks {
		blocks[i] = base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.26s%010d", upload, i))
	}
	return blocks, w.SendParts(ctx, func(ctx context.Context, i int, part bucket.Part) error {
		_, err := target.StageBlock(ctx, blocks[i], part, &blockblob.StageBlockOptions{
			TransactionalValidation: blob.TransferValidationTypeMD5(part.MD5), CPKScopeInfo: scopeOf(w),
		})
		return classify(err)
	})
}

func (d driver) Delete(ctx context.Context, file remote.Info) error {
	_, err := d.api.NewBlobClient(file.Key).Delete(ctx, &blob.DeleteOptions{AccessConditions: conditions(new(bucket.Quote(file.Version)), nil)})
	return classify(err)
}

func conditions(match, noneMatch *string) *blob.AccessConditions {
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{
		IfMatch: (*azcore.ETag)(match), IfNoneMatch: (*azcore.ETag)(noneMatch),
	}}
}
