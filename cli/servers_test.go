package cli

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	_ "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berthdata/berth/internal/testing/testenv"
)

// A serverFixture is a new bucket or database on a test server.
type serverFixture struct {
	entry  string // its keys in berth.json
	name   string // the URL of a bucket, or the default schema of a database
	secret string
}

// TestServers runs each script with a bucket as "lake", at $LAKE, and a database as "dest".
// $ALIAS is $LAKE with another scheme, if there is one.
func TestServers(t *testing.T) {
	for name, pair := range map[string][2]func(*testing.T, string) serverFixture{
		"gcs,postgres": {gcsBucket, postgresDatabase}, "s3,mysql": {s3Bucket, mysqlDatabase}, "azure,duckdb": {azureContainer, duckdbFile},
	} {
		scripts, _ := filepath.Glob("testdata/servers/*.txtar")
		for _, script := range scripts {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				id := "berth" + strings.ToLower(rand.Text())
				lake, dest := pair[0](t, id), pair[1](t, id)
				config := fmt.Sprintf(`{"connections": {
					"lake": {%s, "prefix": "data"},
					"dest": {%s},
					"local": {"connector": "local", "root": ".", "tables": {"sales": {"path": "%s/data/orders/*.parquet"}}}}}`, lake.entry, dest.entry, lake.name)
				testscript.Run(t, testscript.Params{Files: []string{script}, Cmds: scriptCommands, Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, "LAKE="+lake.name+"/data", "SCHEMA="+dest.name, "LAKE_SECRET="+lake.secret, "DEST_SECRET="+dest.secret)
					env.Setenv("ALIAS", strings.Replace(lake.name, "s3:", "r2:", 1)+"/data")
					return os.WriteFile(filepath.Join(env.WorkDir, "berth.json"), []byte(config), 0o600)
				}})
			})
		}
	}
}

func TestSFTP(t *testing.T) {
	server := testenv.SFTP(t)
	host, port, _ := net.SplitHostPort(server.Addr)
	hostKey, err := os.ReadFile(filepath.Join(server.Path, "host_key.pub"))
	must(t, err)
	testscript.Run(t, testscript.Params{Dir: "testdata/sftp", Setup: func(env *testscript.Env) error {
		root := filepath.Join(env.WorkDir, "drop")
		env.Setenv("DROP", "sftp://"+server.Addr+root)
		config := fmt.Sprintf(`{"connections": {
			"drop": {"connector": "sftp", "host": %q, "port": %s, "user": %q, "root": %q, "private_key": {"path": %q}, "host_key": %q},
			"dest": {"connector": "duckdb", "path": "dest.duckdb"}}}`,
			host, port, server.User, root, filepath.Join(server.Path, "client_key"), strings.TrimSpace(string(hostKey)))
		return os.WriteFile(filepath.Join(env.WorkDir, "berth.json"), []byte(config), 0o600)
	}})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func gcsBucket(t *testing.T, id string) serverFixture {
	server := testenv.GCS(t)
	create, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+server.Addr+"/storage/v1/b?project=test", strings.NewReader(`{"name": "`+id+`"}`))
	must(t, err)
	answer, err := http.DefaultClient.Do(create)
	must(t, err)
	answer.Body.Close()
	return serverFixture{fmt.Sprintf(`"connector": "gcs", "bucket": %q, "endpoint": "http://%s", "token": {"env": "LAKE_SECRET"}`, id, server.Addr), "gs://" + id, server.Password}
}

func s3Bucket(t *testing.T, id string) serverFixture {
	server := testenv.S3(t)
	client := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: new("http://" + server.Addr), UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(server.User, server.Password, ""),
	})
	_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &id})
	must(t, err)
	user := filepath.Join(t.TempDir(), "user")
	must(t, os.WriteFile(user, []byte(server.User), 0o600))
	return serverFixture{fmt.Sprintf(`"connector": "s3", "bucket": %q, "endpoint": "http://%s", "region": "us-east-1",
		"access_key_id": {"path": %q}, "secret_access_key": {"env": "LAKE_SECRET"}`, id, server.Addr, user), "s3://" + id, server.Password}
}

func azureContainer(t *testing.T, id string) serverFixture {
	server := testenv.Azure(t)
	endpoint := "http://" + server.Addr + "/" + server.User
	key, err := azblob.NewSharedKeyCredential(server.User, server.Password)
	must(t, err)
	client, err := azblob.NewClientWithSharedKeyCredential(endpoint, key, nil)
	must(t, err)
	_, err = client.CreateContainer(t.Context(), id, nil)
	must(t, err)
	return serverFixture{fmt.Sprintf(`"connector": "azure", "account": %q, "container": %q, "endpoint": %q, "account_key": {"env": "LAKE_SECRET"}`,
		server.User, id, endpoint), "az://" + id, server.Password}
}

func postgresDatabase(t *testing.T, id string) serverFixture {
	server := testenv.Postgres(t)
	conn, err := pgx.Connect(t.Context(), fmt.Sprintf("postgres://%s:%s@%s/postgres", server.User, server.Password, server.Addr))
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	createDatabase(t, conn.Exec, id)
	return serverFixture{databaseEntry("postgres", server, id), "public", server.Password}
}

// pooledDatabase is a PostgreSQL database behind PgBouncer, over TLS.
func pooledDatabase(t *testing.T, id string) serverFixture {
	server := testenv.PgBouncer(t)
	conn, err := pgx.Connect(t.Context(), fmt.Sprintf("postgres://%s:%s@%s/postgres?default_query_exec_mode=simple_protocol", server.User, server.Password, server.Addr))
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+id)
	must(t, err)
	t.Cleanup(func() {
		_, err := conn.Exec(context.Background(), "DROP DATABASE "+id+" WITH (FORCE)") // The pool keeps its connections.
		must(t, err)
	})
	return serverFixture{databaseEntry("postgres", server, id) + fmt.Sprintf(`, "ca": %q`, server.CA()), "public", server.Password}
}

func mysqlDatabase(t *testing.T, id string) serverFixture {
	server := testenv.MySQL(t)
	db, err := sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(%s)/", server.User, server.Password, server.Addr))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	createDatabase(t, db.ExecContext, id)
	return serverFixture{databaseEntry("mysql", server, id), id, server.Password}
}

func duckdbFile(*testing.T, string) serverFixture {
	return serverFixture{entry: `"connector": "duckdb", "path": "dest.duckdb"`, name: "main"}
}

func createDatabase[R any](t *testing.T, exec func(context.Context, string, ...any) (R, error), name string) {
	_, err := exec(t.Context(), "CREATE DATABASE "+name)
	must(t, err)
	t.Cleanup(func() {
		_, err := exec(context.Background(), "DROP DATABASE "+name)
		must(t, err)
	})
}

func databaseEntry(connector string, server testenv.Server, name string) string {
	host, port, _ := net.SplitHostPort(server.Addr)
	return fmt.Sprintf(`"connector": %q, "host": %q, "port": %s, "database": %q, "user": %q, "password": {"env": "DEST_SECRET"}`,
		connector, host, port, name, server.User)
}
