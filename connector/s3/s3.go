// Package s3 connects to a bucket of Amazon S3, Cloudflare R2 or a compatible server. Importing it registers
// the connector "s3".
//
// A [Conn] lists objects, and reads them as bytes or as tables. A Run pins each object to one ETag, so a read
// fails if the object is replaced. Effects write and delete objects with conditional requests, so they never
// overwrite another writer's change. docs/storage.md has the details.
package s3

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/effects"
)

// A Config describes a connection. Its JSON keys are those of berth.json.
type Config struct {
	// Name is the connection's name in content references and plans. It defaults to "s3".
	Name string `json:"-"`

	// Bucket and Prefix, which is a folder in the bucket, are the root of the connection. It touches nothing
	// outside them.
	Bucket string `json:"bucket"`
	Prefix string `json:"prefix,omitempty"`

	// Region defaults to "us-east-1", unless Ambient is set and the SDK finds another.
	Region string `json:"region,omitempty"`

	// Endpoint is the URL of a server other than Amazon's. The bucket goes in the path
	// of a request, or with VirtualHosted in its host name.
	Endpoint      string `json:"endpoint,omitempty"`
	VirtualHosted bool   `json:"virtual_hosted,omitempty"`

	// Exactly one authentication method must be set: an access key with its secret and an optional session
	// token; Anonymous; or Ambient, which uses the AWS SDK's default credential chain.
	AccessKeyID     connector.Secret `json:"access_key_id,omitzero"`
	SecretAccessKey connector.Secret `json:"secret_access_key,omitzero"`
	SessionToken    connector.Secret `json:"session_token,omitzero"`
	Anonymous       bool             `json:"anonymous,omitempty"`
	Ambient         bool             `json:"ambient,omitempty"`

	// Plans is the local directory in which effects are staged. If it is empty, effects are refused. In
	// berth.json it defaults to .berth, beside that file.
	Plans string `json:"plans,omitempty"`

	// Log says how much of the log of outcomes is kept.
	Log effects.LogPolicy `json:"log,omitzero"`

	// Logger, unless it is nil, is told of previews, outcomes, recoveries, resolutions and discards.
	// It is never given the values of rows, or a secret.
	Logger *slog.Logger `json:"-"`
}

// A Conn is a [connector.Connector], a [connector.Remote] for s3:// URLs, and with an
// Endpoint for r2:// too, and an effects.Applier of WriteFile and DeleteFile. It is
// safe for concurrent use.
type Conn struct{ *bucket.Conn }

func init() {
	bucket.Register("s3", Open, func(c *Config) (name, plans *string) { return &c.Name, &c.Plans })
}

// Open checks a configuration. It makes no request, and reads no secret.
func Open(c Config) (*Conn, error) {
	c.Name = cmp.Or(c.Name, "s3")
	keys := !c.AccessKeyID.IsZero()
	if !bucket.ExactlyOne(keys, c.Anonymous, c.Ambient) || keys == c.SecretAccessKey.IsZero() || !keys && !c.SessionToken.IsZero() {
		return nil, connector.Errorf(connector.ErrInvalid, `%s: give exactly one of "access_key_id" with "secret_access_key", "anonymous" and "ambient"`, c.Name)
	}
	schemes := []string{"s3"}
	if c.Endpoint != "" {
		schemes = append(schemes, "r2")
	}
	conn, err := bucket.Open(bucket.Options{
		Name: c.Name, Schemes: schemes, Bucket: c.Bucket, Prefix: c.Prefix, Endpoint: c.Endpoint, Plans: c.Plans,
		Log: c.Log, Logger: c.Logger,
		Secrets: []connector.Secret{c.AccessKeyID, c.SecretAccessKey, c.SessionToken},
	}, c.connect)
	if err != nil {
		return nil, err
	}
	return &Conn{conn}, nil
}

func (c Config) connect() (bucket.Driver, error) {
	identity, region, err := c.credentialsProvider()
	if err != nil {
		return nil, err
	}
	client := bucket.NewClient()
	return driver{Client: client, bucket: &c.Bucket, api: s3.New(s3.Options{
		Credentials:  identity,
		Region:       cmp.Or(c.Region, region, "us-east-1"),
		BaseEndpoint: bucket.Optional(c.Endpoint),
		UsePathStyle: c.Endpoint != "" && !c.VirtualHosted,
		HTTPClient:   client,
		Retryer:      aws.NopRetryer{},

		// Not every server supports the newer checksums, but all support Content-MD5.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	})}, nil
}

func (c Config) credentialsProvider() (_ aws.CredentialsProvider, region string, _ error) {
	switch {
	case c.Anonymous:
		return aws.AnonymousCredentials{}, "", nil
	case c.Ambient:
		found, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(c.Region), config.WithLogger(logging.Nop{}))
		if err != nil {
			return nil, "", connector.Errorf(connector.ErrInvalid, "finding ambient credentials: %w", err)
		}
		return redactedCredentials{found.Credentials}, found.Region, nil
	}
	id, errID := c.AccessKeyID.Reveal()
	key, errKey := c.SecretAccessKey.Reveal()
	token, errToken := c.SessionToken.Reveal()
	return credentials.NewStaticCredentialsProvider(id, key, token), "", cmp.Or(errID, errKey, errToken)
}

// redactedCredentials hides the cause of a failure to get credentials. The cause may quote the output of a credential
// process, or have an HTTP status that would be mistaken for the bucket's.
type redactedCredentials struct{ aws.CredentialsProvider }

func (d redactedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := d.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		err = connector.Errorf(connector.ErrInvalid, `the AWS SDK gets no ambient credentials; run "aws sts get-caller-identity" to see why`)
	}
	return found, err
}
