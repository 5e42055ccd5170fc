// Package azure connects to a container of Azure Blob Storage. Importing it registers the connector "azure".
//
// A [Conn] lists blobs, and reads them as bytes or as tables. A Run pins each blob to one ETag, so a read fails
// if the blob is replaced. Effects write and delete blobs with conditional requests, so they never overwrite
// another writer's change. docs/storage.md has the details.
package azure

import (
	"cmp"
	"log/slog"
	"net/url"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/effects"
)

// A Config describes a connection. Its JSON keys are those of berth.json.
type Config struct {
	// Name is the connection's name in content references and plans. It defaults to "azure".
	Name string `json:"-"`

	// Account, Container and Prefix, which is a folder in the container, are the root of the connection. It
	// touches nothing outside them.
	Account   string `json:"account"`
	Container string `json:"container"`
	Prefix    string `json:"prefix,omitempty"`

	// Endpoint is the URL of the account, if that is not https://ACCOUNT.blob.core.windows.net.
	Endpoint string `json:"endpoint,omitempty"`

	// Exactly one authentication method must be set: an account key; the query string of a shared access
	// signature; Anonymous; or Ambient, which uses Azure's default credential.
	AccountKey connector.Secret `json:"account_key,omitzero"`
	SASToken   connector.Secret `json:"sas_token,omitzero"`
	Anonymous  bool             `json:"anonymous,omitempty"`
	Ambient    bool             `json:"ambient,omitempty"`

	// Plans is the local directory in which effects are staged. If it is empty, effects are refused. In
	// berth.json it defaults to .berth, beside that file.
	Plans string `json:"plans,omitempty"`

	// Log says how much of the log of outcomes is kept.
	Log effects.LogPolicy `json:"log,omitzero"`

	// Logger, unless it is nil, is told of previews, outcomes, recoveries, resolutions and discards.
	// It is never given the values of rows, or a secret.
	Logger *slog.Logger `json:"-"`
}

// A Conn is a [connector.Connector], a [connector.Remote] for az:// URLs, and an
// effects.Applier of WriteFile and DeleteFile. It is safe for concurrent use.
type Conn struct{ *bucket.Conn }

func init() {
	bucket.Register("azure", Open, func(c *Config) (name, plans *string) { return &c.Name, &c.Plans })
}

var accountName = regexp.MustCompile(`^[a-z0-9]+$`)

// Open checks a configuration. It makes no request, and reads no secret.
func Open(c Config) (*Conn, error) {
	c.Name = cmp.Or(c.Name, "azure")
	if !accountName.MatchString(c.Account) {
		return nil, connector.Errorf(connector.ErrInvalid, `%s: "account" must be the name of a storage account, in lowercase letters and digits`, c.Name)
	}
	if !bucket.ExactlyOne(!c.AccountKey.IsZero(), !c.SASToken.IsZero(), c.Anonymous, c.Ambient) {
		return nil, connector.Errorf(connector.ErrInvalid, `%s: give exactly one of "account_key", "sas_token", "anonymous" and "ambient"`, c.Name)
	}
	c.Endpoint = cmp.Or(c.Endpoint, "https://"+c.Account+".blob.core.windows.net")
	conn, err := bucket.Open(bucket.Options{
		Name: c.Name, Schemes: []string{"az"}, Bucket: c.Container, Prefix: c.Prefix, Endpoint: c.Endpoint, Plans: c.Plans,
		Log: c.Log, Logger: c.Logger,
		Secrets: []connector.Secret{c.AccountKey, c.SASToken},
	}, c.connect)
	if err != nil {
		return nil, err
	}
	return &Conn{conn}, nil
}

func (c Config) connect() (bucket.Driver, error) {
	client, opts := bucket.NewClient(), &container.ClientOptions{}
	opts.Transport, opts.Retry.MaxRetries = client, -1
	api, err := c.newClient(strings.TrimSuffix(c.Endpoint, "/")+"/"+c.Container, opts)
	return driver{client, api}, err
}

// newClient creates the authenticated client. It does not pass on any error that could quote a secret.
func (c Config) newClient(address string, opts *container.ClientOptions) (*container.Client, error) {
	key, errKey := c.AccountKey.Reveal()
	token, errToken := c.SASToken.Reveal()
	switch err := cmp.Or(errKey, errToken); {
	case err != nil:
		return nil, err
	case c.Ambient:
		identity, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "finding ambient credentials: %w", err)
		}
		return container.NewClient(address, identity, opts)
	case !c.AccountKey.IsZero():
		identity, err := container.NewSharedKeyCredential(c.Account, key)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, `"account_key" is not in base64`)
		}
		return container.NewClientWithSharedKeyCredential(address, identity, opts)
	case !c.SASToken.IsZero():
		query, err := url.ParseQuery(strings.TrimPrefix(token, "?"))
		if err != nil || !query.Has("sig") {
			return nil, connector.Errorf(connector.ErrInvalid, `"sas_token" is not the query of a shared access signature`)
		}
		address += "?" + query.Encode()
	}
	return container.NewClientWithNoCredential(address, opts)
}
