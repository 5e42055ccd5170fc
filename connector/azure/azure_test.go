package azure

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/storetest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func TestServer(t *testing.T) {
	server, name := testenv.Azure(t), storetest.Name()
	configAt := func(addr string) Config {
		return Config{Account: server.User, Container: name, Endpoint: "http://" + addr + "/" + server.User, AccountKey: connector.SecretText(server.Password)}
	}
	d, err := configAt(server.Addr).connect()
	storetest.Must(t, err)
	api := d.(driver).api
	_, err = api.Create(t.Context(), nil)
	storetest.Must(t, err)
	signed, err := api.GetSASURL(sas.ContainerPermissions{Read: true, Write: true, Delete: true, List: true}, time.Now().Add(time.Hour), nil)
	storetest.Must(t, err)
	address, err := url.Parse(signed)
	storetest.Must(t, err)
	signature := address.Query().Get("sig")

	attributes := storetest.CommonAttributes()
	attributes.StorageClass = "Cool"
	const protection = `<Error><Code>LeaseIdMissing</Code></Error>`

	// The driver has the account's key, and the connections a token.
	storetest.RunBucket(t, storetest.Bucket{Driver: d, Attributes: attributes, Protection: protection, ProtectionCode: "LeaseIdMissing", Server: storetest.Server{
		Addr: server.Addr, Secrets: []string{server.Password, signature, url.QueryEscape(signature)},
		Open: func(addr, folder, plans string) (storetest.Conn, error) {
			c := configAt(addr)
			c.Prefix, c.Plans, c.AccountKey, c.SASToken = folder, plans, connector.Secret{}, connector.SecretText("?"+address.RawQuery)
			return Open(c)
		},
	}})
	t.Run("Gzip", func(t *testing.T) {
		storetest.WantStoredBytes(t, d, func(key, content string) error {
			opts := &blockblob.UploadBufferOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentEncoding: new("gzip")}}
			_, err := api.NewBlockBlobClient(key).UploadBuffer(t.Context(), []byte(content), opts)
			return err
		})
	})
	t.Run("Lease", func(t *testing.T) {
		storetest.Must(t, storetest.Put(t.Context(), d, "leased", "x"))
		holder, err := lease.NewBlobClient(api.NewBlobClient("leased"), nil)
		storetest.Must(t, err)
		_, err = holder.AcquireLease(t.Context(), -1, nil)
		storetest.Must(t, err)
		c := configAt(server.Addr)
		c.Plans = t.TempDir()
		conn, err := Open(c)
		storetest.Must(t, err)
		defer conn.Close()
		plan := storetest.Preview(t, conn, effects.DeleteFile{Path: "leased"})
		err = storetest.WantApply(t, conn, plan, effects.Failed)
		if storetest.WantError(t, "deleting", err, connector.ErrInvalid); !strings.Contains(err.Error(), "LeaseIdMissing") {
			t.Errorf("%v does not name the lease", err)
		}
	})
	t.Run("Folder", func(t *testing.T) {
		opts := &blockblob.UploadBufferOptions{Metadata: map[string]*string{"hdi_isfolder": new("true")}}
		_, err := api.NewBlockBlobClient("folder").UploadBuffer(t.Context(), nil, opts)
		storetest.Must(t, err)
		conn, err := Open(configAt(server.Addr))
		storetest.Must(t, err)
		defer conn.Close()
		for _, glob := range []string{"fold*", "folder"} {
			if got, err := storetest.Paths(t, conn, glob); got != nil || err != nil {
				t.Errorf("%s lists %q, %v", glob, got, err)
			}
		}
	})
}

func TestWire(t *testing.T) {
	for _, c := range []Config{{AccountKey: connector.SecretText("aHVudGVyMg==")}, {SASToken: connector.SecretText("sv=1&sig=hunter2")}} {
		storetest.RunWire(t, storetest.Wire{
			Connect: func(addr string) (bucket.Driver, error) {
				c.Account, c.Container, c.Endpoint = "a", "b", "http://"+addr
				return c.connect()
			},
			Create: "if-none-match: *", Replace: `if-match: "7"`, Delete: `if-match: "7"`, Read: `if-match: "7"`,
			Secrets: []string{"hunter2", "aHVudGVyMg", "SharedKey"},
		})
	}
}

func TestEncryptionIsCopied(t *testing.T) {
	storetest.WantCopiedOnWire(t, func(addr string) (bucket.Driver, error) {
		return Config{Account: "a", Container: "b", Endpoint: "http://" + addr, Anonymous: true}.connect()
	}, map[string]string{"x-ms-encryption-scope": "the-scope"}, "", "x-ms-encryption-scope: the-scope")
}

func TestRotatedSecrets(t *testing.T) {
	storetest.WantRotation(t, "sig=first", "sig=second", func(addr string, secret connector.Secret) (storetest.Conn, error) {
		return Open(Config{Account: "a", Container: "b", Endpoint: "http://" + addr, SASToken: secret})
	})
}

func TestMalformedSecrets(t *testing.T) {
	for _, c := range []Config{{AccountKey: connector.SecretText("hunter2!")}, {SASToken: connector.SecretText("sig=hunter2%")}} {
		c.Account, c.Container, c.Endpoint = "a", "b", "http://127.0.0.1:1"
		_, err := c.connect()
		storetest.WantError(t, "connecting", err, connector.ErrInvalid)
		storetest.WantNoSecret(t, fmt.Sprint(err), "hunter2")
	}
}

func TestConfig(t *testing.T) {
	storetest.WantConfigs(t, "azure",
		`"account": "a", "container": "c", "prefix": "p/", "endpoint": "http://127.0.0.1:$PORT", "account_key": {"env": "BERTH_UNSET"}`, "az://c/p/",
		`"account": "a", "container": "c"`,
		`"account": "a.example/", "container": "c", "anonymous": true`,
		`"account": "a", "container": "c?sig=hunter2", "anonymous": true`,
		`"account": "a", "container": "c", "endpoint": "http://127.0.0.1/?sig=hunter2", "anonymous": true`,
	)
}
