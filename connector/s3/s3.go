// Package s3 connects to a bucket of Amazon S3, Cloudflare R2 or a compatible
// server. Importing it registers the connector "s3".
//
// A [Conn] lists and reads objects, also as tables, each pinned to one version. It
// writes and deletes them through effects. docs/storage.md has the rules.
package s3

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
)

// A Config describes a connection. Its JSON keys are those of berth.json.
type Config struct {
	// Name is what content references and plans call the connection; "s3" if it is empty.
	Name string `json:"-"`

	// Bucket and Prefix, a folder in it, hold everything that the connection can touch.
	Bucket string `json:"bucket"`
	Prefix string `json:"prefix,omitempty"`

	// Region is "us-east-1" if it is empty, unless Ambient finds another.
	Region string `json:"region,omitempty"`

	// Endpoint is the URL of a server other than Amazon's. The bucket goes in the path
	// of a request, or with VirtualHosted in its host name.
	Endpoint      string `json:"endpoint,omitempty"`
	VirtualHosted bool   `json:"virtual_hosted,omitempty"`

	// Exactly one way to sign in is given: a pair of keys, perhaps with a session
	// token; Anonymous; or Ambient, which is whatever the AWS SDK finds.
	AccessKeyID     connector.Secret `json:"access_key_id,omitzero"`
	SecretAccessKey connector.Secret `json:"secret_access_key,omitzero"`
	SessionToken    connector.Secret `json:"session_token,omitzero"`
	Anonymous       bool             `json:"anonymous,omitempty"`
	Ambient         bool             `json:"ambient,omitempty"`

	// Plans is a local folder in which effects are staged. Without it there are none.
	// In berth.json it is .berth, beside that file, if it is left out.
	Plans string `json:"plans,omitempty"`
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
		Secrets: []connector.Secret{c.AccessKeyID, c.SecretAccessKey, c.SessionToken},
	}, c.connect)
	if err != nil {
		return nil, err
	}
	return &Conn{conn}, nil
}

func (c Config) connect() (bucket.Driver, error) {
	identity, region, err := c.identity()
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

		// Not every server takes the newer checksums, and all take Content-MD5.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	})}, nil
}

func (c Config) identity() (_ aws.CredentialsProvider, region string, _ error) {
	switch {
	case c.Anonymous:
		return aws.AnonymousCredentials{}, "", nil
	case c.Ambient:
		found, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(c.Region), config.WithLogger(logging.Nop{}))
		if err != nil {
			return nil, "", connector.Errorf(connector.ErrInvalid, "finding ambient credentials: %w", err)
		}
		return discreet{found.Credentials}, found.Region, nil
	}
	id, errID := c.AccessKeyID.Reveal()
	key, errKey := c.SecretAccessKey.Reveal()
	token, errToken := c.SessionToken.Reveal()
	return credentials.NewStaticCredentialsProvider(id, key, token), "", cmp.Or(errID, errKey, errToken)
}

// discreet drops the cause of a failure to sign in. It may quote what a credential
// process has printed, or have a status that would pass for the bucket's answer.
type discreet struct{ aws.CredentialsProvider }

func (d discreet) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := d.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		err = connector.Errorf(connector.ErrInvalid, `the AWS SDK gets no ambient credentials; "aws sts get-caller-identity" tells why`)
	}
	return found, err
}
