package gcs

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/storetest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

const secretToken = "the-token"

func configAt(addr, name string) Config {
	return Config{Bucket: name, Endpoint: "http://" + addr, Token: connector.SecretText(secretToken)}
}

func TestServer(t *testing.T) {
	server, name := testenv.GCS(t), storetest.Name()
	d, err := configAt(server.Addr, name).connect()
	storetest.Must(t, err)
	api, err := storage.NewService(t.Context(), option.WithHTTPClient(d.(driver).Client.Client), option.WithEndpoint("http://"+server.Addr+"/storage/v1/"))
	storetest.Must(t, err)
	_, err = api.Buckets.Insert("berth", &storage.Bucket{Name: name}).Do()
	storetest.Must(t, err)

	attributes := storetest.CommonAttributes()
	attributes.StorageClass = "NEARLINE"
	const protection = `{"error": {"code": 412, "errors": [{"reason": "orgPolicyConstraintFailed"}]}}`
	storetest.RunBucket(t, storetest.Bucket{Driver: d, Attributes: attributes, Protection: protection, ProtectionCode: "orgPolicyConstraintFailed", Ignores: []string{"delete"}, Server: storetest.Server{
		Addr: server.Addr, Secrets: []string{secretToken},
		Open: func(addr, folder, plans string) (storetest.Conn, error) {
			c := configAt(addr, name)
			c.Prefix, c.Plans = folder, plans
			return Open(c)
		},
	}})
	t.Run("Gzip", func(t *testing.T) {
		storetest.WantStoredBytes(t, d, func(key, content string) error {
			_, err := api.Objects.Insert(name, &storage.Object{Name: key, ContentEncoding: "gzip"}).Media(strings.NewReader(content)).Do()
			return err
		})
	})
}

func TestWire(t *testing.T) {
	storetest.RunWire(t, storetest.Wire{
		Connect: func(addr string) (bucket.Driver, error) { return configAt(addr, "b").connect() },
		Create:  "ifgenerationmatch=0", Replace: "ifgenerationmatch=7", Delete: "ifgenerationmatch=7", Read: "generation=7",
		Secrets: []string{secretToken},
	})
}

func TestEncryptionIsCopied(t *testing.T) {
	storetest.WantCopiedOnWire(t, func(addr string) (bucket.Driver, error) { return configAt(addr, "b").connect() }, nil,
		`{"kmsKeyName": "the-key/cryptoKeyVersions/3", "customTime": "2030-01-01T00:00:00Z"}`, "kmskeyname=the-key&", `"customtime":"2030-01-01t00:00:00z"`)
}

func TestRotatedSecrets(t *testing.T) {
	storetest.WantRotation(t, "first-token", "second-token", func(addr string, secret connector.Secret) (storetest.Conn, error) {
		return Open(Config{Bucket: "b", Endpoint: "http://" + addr, Token: secret})
	})
}

func TestServiceAccount(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/grant":
			fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, secretToken)
		case r.Header.Get("Authorization") == "Bearer "+secretToken:
			fmt.Fprint(w, `{"generation": "7", "size": "1"}`)
		default:
			http.Error(w, "hunter2 "+r.FormValue("assertion"), http.StatusBadRequest)
		}
	}))
	defer mock.Close()
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	storetest.Must(t, err)
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	stat := func(kind, tokenPath string) error {
		account, _ := json.Marshal(map[string]string{"type": kind, "private_key": string(private), "token_uri": mock.URL + tokenPath})
		conn, err := Open(Config{Bucket: "b", Endpoint: mock.URL, ServiceAccount: connector.SecretText(string(account))})
		storetest.Must(t, err)
		defer conn.Close()
		_, err = conn.Stat(t.Context(), "f")
		storetest.WantNoSecret(t, fmt.Sprint(err), "hunter2", "eyJ", "PRIVATE")
		return err
	}
	storetest.Must(t, stat("service_account", "/grant"))
	storetest.WantError(t, "a refused key", stat("service_account", "/refuse"), connector.ErrInvalid)
	storetest.WantError(t, "another kind of key", stat("hunter2", "/grant"), connector.ErrInvalid)
}

func TestConfig(t *testing.T) {
	storetest.WantConfigs(t, "gcs", `"bucket": "b", "endpoint": "http://127.0.0.1:$PORT", "token": {"env": "BERTH_UNSET"}`, "gs://b/",
		`"bucket": "b"`,
		`"anonymous": true`,
		`"bucket": "b", "anonymous": true, "token": {"env": "T"}`,
		`"bucket": "b", "token": "hunter2"`,
	)
}
