// Package gcs connects to a bucket of Google Cloud Storage. Importing it registers the connector "gcs".
//
// A [Conn] lists objects, and reads them as bytes or as tables. A Run pins each object to one generation, so a
// read fails if the object is replaced. Effects write and delete objects with conditional requests, so they
// never overwrite another writer's change. docs/storage.md has the details.
package gcs

import (
	"cmp"
	"context"
	"log/slog"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/effects"
)

// A Config describes a connection. Its JSON keys are those of berth.json.
type Config struct {
	// Name is the connection's name in content references and plans. It defaults to "gcs".
	Name string `json:"-"`

	// Bucket and Prefix, which is a folder in the bucket, are the root of the connection. It touches nothing
	// outside them.
	Bucket string `json:"bucket"`
	Prefix string `json:"prefix,omitempty"`

	// Endpoint is the URL of a server other than https://storage.googleapis.com.
	Endpoint string `json:"endpoint,omitempty"`

	// Exactly one authentication method must be set: the JSON key of a service account; an access token, which
	// is read again for each request; Anonymous; or Ambient, which uses Google's application default
	// credentials.
	ServiceAccount connector.Secret `json:"service_account,omitzero"`
	Token          connector.Secret `json:"token,omitzero"`
	Anonymous      bool             `json:"anonymous,omitempty"`
	Ambient        bool             `json:"ambient,omitempty"`

	// Plans is the local directory in which effects are staged. If it is empty, effects are refused. In
	// berth.json it defaults to .berth, beside that file.
	Plans string `json:"plans,omitempty"`

	// Log says how much of the log of outcomes is kept.
	Log effects.LogPolicy `json:"log,omitzero"`

	// Logger, unless it is nil, is told of previews, outcomes, recoveries, resolutions and discards.
	// It is never given the values of rows, or a secret.
	Logger *slog.Logger `json:"-"`
}

// A Conn is a [connector.Connector], a [connector.Remote] for gs:// URLs, and an
// effects.Applier of WriteFile and DeleteFile. It is safe for concurrent use.
type Conn struct{ *bucket.Conn }

func init() {
	bucket.Register("gcs", Open, func(c *Config) (name, plans *string) { return &c.Name, &c.Plans })
}

// Open checks a configuration. It makes no request, and reads no secret.
func Open(c Config) (*Conn, error) {
	c.Name = cmp.Or(c.Name, "gcs")
	if !bucket.ExactlyOne(!c.ServiceAccount.IsZero(), !c.Token.IsZero(), c.Anonymous, c.Ambient) {
		return nil, connector.Errorf(connector.ErrInvalid, `%s: give exactly one of "service_account", "token", "anonymous" and "ambient"`, c.Name)
	}
	conn, err := bucket.Open(bucket.Options{
		Name: c.Name, Schemes: []string{"gs"}, Bucket: c.Bucket, Prefix: c.Prefix, Endpoint: c.Endpoint, Plans: c.Plans,
		Log: c.Log, Logger: c.Logger,
		Secrets: []connector.Secret{c.ServiceAccount}, // The driver itself reads Token for each request.
	}, c.connect)
	if err != nil {
		return nil, err
	}
	return &Conn{conn}, nil
}

func (c Config) connect() (bucket.Driver, error) {
	client := bucket.NewClient()
	ctx, signed := context.WithValue(context.Background(), oauth2.HTTPClient, client.Client), *client.Client
	signed.Transport = storedBytesTransport{client.Transport}
	if !c.Anonymous {
		tokens, err := c.tokens(ctx)
		if err != nil {
			return nil, err
		}
		signed.Transport = &oauth2.Transport{Source: tokens, Base: signed.Transport}
	}
	endpoint := strings.TrimSuffix(cmp.Or(c.Endpoint, "https://storage.googleapis.com"), "/") + "/storage/v1/"
	api, err := storage.NewService(ctx, option.WithHTTPClient(&signed), option.WithEndpoint(endpoint), option.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "%w", err)
	}
	return driver{client, api.Objects, c.Bucket}, nil
}

func (c Config) tokens(ctx context.Context) (oauth2.TokenSource, error) {
	switch {
	case !c.Token.IsZero():
		return token{c.Token}, nil
	case c.Ambient:
		tokens, err := google.DefaultTokenSource(ctx, storage.DevstorageReadWriteScope)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "finding ambient credentials: %w", err)
		}
		return tokens, nil
	}
	key, err := c.ServiceAccount.Reveal()
	if err != nil {
		return nil, err
	}
	account, err := google.JWTConfigFromJSON([]byte(key), storage.DevstorageReadWriteScope)
	if err != nil { // The error may quote the key, so it is not passed on.
		return nil, connector.Errorf(connector.ErrInvalid, `"service_account" is not the JSON key of a service account`)
	}
	return account.TokenSource(ctx), nil
}

// A token is an oauth2.TokenSource that reads its secret for each request, so that another program can renew the
// file.
type token struct{ connector.Secret }

func (t token) Token() (*oauth2.Token, error) {
	text, err := t.Reveal()
	return &oauth2.Token{AccessToken: text}, err
}
