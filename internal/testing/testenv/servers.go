package testenv

import (
	"net"
	"net/url"
	"path/filepath"
	"testing"
)

// A Server is a test server that .ci/servers has started on loopback, with fixed credentials.
type Server struct {
	Addr     string // host and port
	User     string // for a bucket, the access key or the account
	Password string // for a bucket, the secret key
	Path     string // a folder with the other files that a client needs, such as certificates
}

// CA returns the PEM file of the authority that signed the certificate of a database
// server. The certificate is valid for the IP address in Addr, and for no host name.
func (s Server) CA() string { return filepath.Join(s.Path, "ca.pem") }

// Postgres returns a server on which User may create databases and roles.
func Postgres(t testing.TB) Server { t.Helper(); return server(t, "BERTH_POSTGRES") }

// MySQL returns a MariaDB server on which User may create databases and users.
func MySQL(t testing.TB) Server { t.Helper(); return server(t, "BERTH_MYSQL") }

// PostgresTLS returns a server like that of [Postgres] which offers TLS. See [Server.CA].
func PostgresTLS(t testing.TB) Server { t.Helper(); return server(t, "BERTH_POSTGRES_TLS") }

// PgBouncer returns a pooler in transaction mode, in front of the server of [PostgresTLS].
// It admits every role of that server, and offers TLS.
func PgBouncer(t testing.TB) Server { t.Helper(); return server(t, "BERTH_PGBOUNCER") }

// MySQLTLS returns a server like that of [MySQL] which offers TLS. See [Server.CA].
func MySQLTLS(t testing.TB) Server { t.Helper(); return server(t, "BERTH_MYSQL_TLS") }

// MySQL8 returns a MySQL 8 server with the default settings, on which User may create
// databases and users. It offers TLS, as do the other two.
func MySQL8(t testing.TB) Server { t.Helper(); return server(t, "BERTH_MYSQL8") }

// MySQL8GeneratedKeys returns a MySQL 8 server with sql_generate_invisible_primary_key,
// lower_case_table_names=1, GTIDs and a max_allowed_packet of 128 MB.
func MySQL8GeneratedKeys(t testing.TB) Server {
	t.Helper()
	return server(t, "BERTH_MYSQL8_GENERATED_KEYS")
}

// MySQL8RequiredKeys returns a MySQL 8 server with sql_require_primary_key and a
// max_allowed_packet of 256 KB.
func MySQL8RequiredKeys(t testing.TB) Server {
	t.Helper()
	return server(t, "BERTH_MYSQL8_REQUIRED_KEYS")
}

// S3 returns a SeaweedFS server, in plain HTTP, on which User may create buckets.
func S3(t testing.TB) Server { t.Helper(); return server(t, "BERTH_S3") }

// GCS returns a fake-gcs-server, in plain HTTP, which takes any token.
func GCS(t testing.TB) Server { t.Helper(); return server(t, "BERTH_GCS") }

// Azure returns an Azurite server, in plain HTTP, whose one account is User.
func Azure(t testing.TB) Server { t.Helper(); return server(t, "BERTH_AZURE") }

// SFTP returns an OpenSSH server that sees this machine's files. Path holds the
// private key of User, client_key, and the server's public one, host_key.pub.
func SFTP(t testing.TB) Server { t.Helper(); return server(t, "BERTH_SFTP") }

func server(t testing.TB, variable string) Server {
	t.Helper()
	u, err := url.Parse(requireEnv(t, variable, `a test server: eval "$(.ci/servers start)" starts them all`))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	if !net.ParseIP(u.Hostname()).IsLoopback() {
		t.Fatalf("%s must name a loopback address", variable)
	}
	password, _ := u.User.Password()
	return Server{Addr: u.Host, User: u.User.Username(), Password: password, Path: u.Path}
}
