package database_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/berthdata/berth/internal/testing/testenv"
)

// The deployments beyond the first of each kind, which has the name of the kind.
const (
	mySQL8        = "mysql8"
	generatedKeys = "mysql8-generated-keys"
	requiredKeys  = "mysql8-required-keys"
	pgBouncer     = "pgbouncer"
	pgBouncerTLS  = "pgbouncer-tls"
	postgresTLS   = "postgres-tls"
	mariaDBTLS    = "mysql-tls"
	mySQL8TLS     = "mysql8-tls"
)

// A deployment is a test server, and the way to connect to it.
type deployment struct {
	kind      string
	server    func(testing.TB) testenv.Server
	encrypted bool
}

var deployments = map[string]deployment{
	duckDB:        {kind: duckDB},
	postgreSQL:    {kind: postgreSQL, server: testenv.Postgres},
	postgresTLS:   {kind: postgreSQL, server: testenv.PostgresTLS, encrypted: true},
	pgBouncer:     {kind: postgreSQL, server: testenv.PgBouncer},
	pgBouncerTLS:  {kind: postgreSQL, server: testenv.PgBouncer, encrypted: true},
	mySQL:         {kind: mySQL, server: testenv.MySQL},
	mariaDBTLS:    {kind: mySQL, server: testenv.MySQLTLS, encrypted: true},
	mySQL8:        {kind: mySQL, server: testenv.MySQL8},
	mySQL8TLS:     {kind: mySQL, server: testenv.MySQL8, encrypted: true},
	generatedKeys: {kind: mySQL, server: testenv.MySQL8GeneratedKeys},
	requiredKeys:  {kind: mySQL, server: testenv.MySQL8RequiredKeys},
}

var everyServer = flag.Bool("every-server", false, "also run each test through PgBouncer and on MySQL 8 with the settings of managed services")

// withSiblings adds the deployments that run every test of the first of their kind.
func withSiblings(names []string) []string {
	siblings := map[string][]string{mySQL: {mySQL8}}
	if *everyServer {
		siblings = map[string][]string{mySQL: {mySQL8, generatedKeys, requiredKeys}, postgreSQL: {pgBouncer}}
	}
	all := slices.Clone(names)
	for _, name := range names {
		all = append(all, siblings[name]...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
