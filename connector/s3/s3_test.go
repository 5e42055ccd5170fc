package s3

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/storetest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func configAt(addr, name, id, key string) Config {
	return Config{Bucket: name, Endpoint: "http://" + addr, AccessKeyID: connector.SecretText(id), SecretAccessKey: connector.SecretText(key)}
}

func TestServer(t *testing.T) {
	server, name := testenv.S3(t), storetest.Name()
	d, err := configAt(server.Addr, name, server.User, server.Password).connect()
	storetest.Must(t, err)
	api := d.(driver).api
	_, err = api.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
	storetest.Must(t, err)

	attributes := storetest.CommonAttributes()
	attributes.StorageClass, attributes.Tags, attributes.Expires = "STANDARD_IA", "team=data%20platform", "Tue, 01 Jan 2030 00:00:00 GMT"
	// This code is made up. It stands for any that a compatible server sends with a 412.
	const protection = `<Error><Code>ObjectLocked</Code></Error>`
	storetest.RunBucket(t, storetest.Bucket{Driver: d, Attributes: attributes, Protection: protection, ProtectionCode: "ObjectLocked", Server: storetest.Server{
		Addr: server.Addr, Secrets: []string{server.Password, "Signature"},
		Open: func(addr, folder, plans string) (storetest.Conn, error) {
			c := configAt(addr, name, server.User, server.Password)
			c.Prefix, c.Plans = folder, plans
			return Open(c)
		},
	}})
	t.Run("NoPartsLeft", func(t *testing.T) {
		out, err := api.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &name})
		if storetest.Must(t, err); len(out.Uploads) > 0 {
			t.Errorf("%d uploads are left", len(out.Uploads))
		}
	})
	t.Run("Gzip", func(t *testing.T) {
		storetest.WantStoredBytes(t, d, func(key, content string) error {
			_, err := api.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &name, Key: &key, Body: strings.NewReader(content), ContentEncoding: new("gzip")})
			return err
		})
	})
	t.Run("Refused", func(t *testing.T) {
		for kind, c := range map[error]Config{
			connector.ErrInvalid:  configAt(server.Addr, name, server.User, "a-wrong-key"),
			connector.ErrNotFound: configAt(server.Addr, "absent", server.User, server.Password),
		} {
			conn, err := Open(c)
			storetest.Must(t, err)
			_, err = storetest.Paths(t, conn, "")
			storetest.WantError(t, "listing", err, kind)
			conn.Close()
		}
	})
}

func TestWire(t *testing.T) {
	storetest.RunWire(t, storetest.Wire{
		Connect: func(addr string) (bucket.Driver, error) {
			c := configAt(addr, "b", "the-id", "the-key")
			c.SessionToken = connector.SecretText("the-token")
			return c.connect()
		},
		Create: "if-none-match: *", Replace: `if-match: "7"`, Delete: `if-match: "7"`, Read: `if-match: "7"`,
		Secrets: []string{"the-id", "the-key", "the-token", "Signature"},
	})
}

func TestEncryptionIsCopied(t *testing.T) {
	headers := map[string]string{
		"x-amz-server-side-encryption": "aws:kms", "x-amz-server-side-encryption-aws-kms-key-id": "the-kms-key",
		"x-amz-server-side-encryption-bucket-key-enabled": "true", "x-amz-storage-class": "GLACIER_IR",
	}
	storetest.WantCopiedOnWire(t, func(addr string) (bucket.Driver, error) { return configAt(addr, "b", "id", "key").connect() }, headers, "",
		"encryption: aws:kms", "key-id: the-kms-key", "key-enabled: true", "storage-class: glacier_ir")
}

func TestRotatedSecrets(t *testing.T) {
	storetest.WantRotation(t, "first-token", "second-token", func(addr string, secret connector.Secret) (storetest.Conn, error) {
		c := configAt(addr, "b", "id", "key")
		c.SessionToken = secret
		return Open(c)
	})
}

func TestASecretFileThatIsBeingRewrittenIsNotUsed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token := r.Header.Get("X-Amz-Security-Token"); token != "the-token" {
			t.Errorf("the token is %q", token)
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	defer server.Close()
	c := configAt(server.Listener.Addr().String(), "b", "id", "key")
	c.SessionToken.Path = filepath.Join(t.TempDir(), "token")
	conn, err := Open(c)
	storetest.Must(t, err)
	defer conn.Close()
	for _, content := range []string{"the-token", ""} {
		storetest.Must(t, os.WriteFile(c.SessionToken.Path, []byte(content), 0o600))
		_, err = conn.Stat(t.Context(), "f")
		storetest.WantError(t, "asking the mock", err, connector.ErrNotFound)
	}
}

func TestAFailureToSignInIsNotRepeated(t *testing.T) {
	_, err := redactedCredentials{aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, errors.New("parse failed of process output: hunter2")
	})}.Retrieve(t.Context())
	storetest.WantError(t, "signing in", classify(err), connector.ErrInvalid)
	storetest.WantNoSecret(t, err.Error(), "hunter2")
}

func TestConfig(t *testing.T) {
	const keys = `"access_key_id": {"env": "BERTH_UNSET"}, "secret_access_key": {"path": "absent"}`
	storetest.WantConfigs(t, "s3", `"bucket": "b", "prefix": "/p/q", "endpoint": "http://127.0.0.1:$PORT", `+keys, "s3://b/p/q/ r2://b/p/q/",
		`"bucket": "b"`,
		`"bucket": "b", "anonymous": true, `+keys,
		`"bucket": "b", "access_key_id": {"env": "ID"}`,
		`"bucket": "b", "access_key_id": "hunter2", "secret_access_key": "hunter2"`,
		`"bucket": "s3://b", "anonymous": true`,
		`"bucket": "b", "prefix": "p/../q", "anonymous": true`,
		`"bucket": "b", "endpoint": "http://me:hunter2@127.0.0.1", "anonymous": true`,
	)
}
