package ingest_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/credentials"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/azure"
	"github.com/berthdata/berth/connector/gcs"
	"github.com/berthdata/berth/connector/s3"
	"github.com/berthdata/berth/connector/sftp"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
)

// A bucket is a connection to a new one.
type bucket interface {
	connector.Remote
	connector.Connector
	effects.Applier
}

func TestFromS3(t *testing.T) {
	at, name := testenv.S3(t), uniqueName()
	endpoint := "http://" + at.Addr
	_, err := api.New(api.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, UsePathStyle: true, Credentials: credentials.NewStaticCredentialsProvider(at.User, at.Password, ""),
	}).CreateBucket(t.Context(), &api.CreateBucketInput{Bucket: &name})
	must(t, err)
	conn, err := s3.Open(s3.Config{
		Bucket: name, Endpoint: endpoint, AccessKeyID: connector.SecretText(at.User), SecretAccessKey: connector.SecretText(at.Password), Plans: t.TempDir(),
	})
	must(t, err)
	testBucket(t, conn)
}

func TestFromGCS(t *testing.T) {
	endpoint, name := "http://"+testenv.GCS(t).Addr, uniqueName()
	service, err := storage.NewService(t.Context(), option.WithHTTPClient(new(http.Client)), option.WithEndpoint(endpoint+"/storage/v1/"))
	must(t, err)
	_, err = service.Buckets.Insert("berth", &storage.Bucket{Name: name}).Do()
	must(t, err)
	conn, err := gcs.Open(gcs.Config{Bucket: name, Endpoint: endpoint, Token: connector.SecretText("test-token"), Plans: t.TempDir()})
	must(t, err)
	testBucket(t, conn)
}

func TestFromAzure(t *testing.T) {
	at, name := testenv.Azure(t), uniqueName()
	endpoint := "http://" + at.Addr + "/" + at.User
	key, err := container.NewSharedKeyCredential(at.User, at.Password)
	must(t, err)
	client, err := container.NewClientWithSharedKeyCredential(endpoint+"/"+name, key, nil)
	must(t, err)
	_, err = client.Create(t.Context(), nil)
	must(t, err)
	conn, err := azure.Open(azure.Config{Account: at.User, Container: name, Endpoint: endpoint, AccountKey: connector.SecretText(at.Password), Plans: t.TempDir()})
	must(t, err)
	testBucket(t, conn)
}

func testBucket(t *testing.T, bucket bucket) {
	defer bucket.Close()

	f := lake(t, ingest.Load{ArchiveTo: "done"})
	folder := f.from.(*local.Conn)
	f.from = bucket
	for range 2 {
		f.apply(bucket, effects.WriteFile{Path: "in/a.csv", Content: strings.NewReader("k\n1\n")})
		f.wantFiles(f.run(), "a.csv:new:loaded:1")
	}
	f.wantFiles(f.run(), "")
	before := f.rows("in", "k,_file,_file_modified,_loaded_at")
	f.wantFiles(f.run(refresh), "a.csv:new:loaded:1 a.csv:new:loaded:1")
	f.want("k,_file,_file_modified,_loaded_at", before)

	folder.ReadThrough(bucket)
	f.from, f.Path, f.ArchiveTo = folder, bucket.Roots()[0]+"done/**/*.csv", ""
	f.run()
	f.wantFiles(f.run(), "a.csv:unchanged:skipped:0 a.csv:unchanged:skipped:0")
	f.from, f.Path = bucket, "done/**/*.csv"
	f.wantFiles(f.run(), "a.csv:unchanged:skipped:0 a.csv:unchanged:skipped:0")
	f.equal(f.rows("done", "k"), "1 1")
}

// readThroughSFTP makes the load reach its folder through the test server.
func (f *fixture) readThroughSFTP() {
	t := f.T
	at := testenv.SFTP(t)
	key, err := os.ReadFile(filepath.Join(at.Path, "host_key.pub"))
	must(t, err)
	host, port := hostAndPort(t, at)
	f.from, err = sftp.Open(sftp.Config{
		Host: host, Port: port, User: at.User, Root: f.root, HostKey: string(key), PrivateKey: connector.Secret{Path: filepath.Join(at.Path, "client_key")},
	})
	must(t, err)
	t.Cleanup(func() { f.from.Close() })
}

func TestFromSFTP(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.readThroughSFTP()

	f.write("a.csv", "k 1 ")
	f.write("b.csv", "k 2 ")
	f.run()
	f.write("a.csv", "k 10 ")
	f.remove("b.csv")
	f.wantFiles(f.run(), "a.csv:updated:loaded:1 b.csv:deleted:deleted:0")
	f.want("k,_deleted", "10,false 2,true")
	f.ArchiveTo = "done"
	f.fails(plain, connector.ErrUnsupported, "archive_to")
}
