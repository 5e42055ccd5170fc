package ingest_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/mysql"
	"github.com/berthdata/berth/connector/postgres"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// A ddlFixture loads into the table sites of a database whose owner also changes that table.
type ddlFixture struct {
	*fixture
	kind string
	exec func(statements string) // runs SQL as the owner
}

// ddlDatabases connect a fixture to an empty database of each kind.
var ddlDatabases = map[string]func(*ddlFixture){
	"postgres": func(f *ddlFixture) {
		at, name := testenv.Postgres(f.T), uniqueName()
		admin, err := pgconn.Connect(f.Context(), fmt.Sprintf("postgres://%s:%s@%s/postgres?sslmode=disable", at.User, at.Password, at.Addr))
		must(f.T, err)
		f.Cleanup(func() { admin.Close(context.WithoutCancel(f.Context())) })
		exec := func(ctx context.Context, text string) ([]*pgconn.Result, error) {
			return admin.Exec(ctx, text).ReadAll()
		}
		administer(f.T, exec, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'; CREATE SCHEMA AUTHORIZATION %[1]s; SET ROLE %[1]s", name, at.Password),
			fmt.Sprintf("RESET ROLE; DROP OWNED BY %s CASCADE; DROP ROLE %[1]s", name))
		f.exec = func(text string) {
			_, err := exec(f.Context(), text)
			must(f.T, err)
		}
		at.User = name
		f.to, err = postgres.Open(serverConfig(f.T, at, "postgres"))
		must(f.T, err)
	},
	"mariadb": func(f *ddlFixture) { f.connectMySQL(testenv.MySQL(f.T)) },
	"mysql8":  func(f *ddlFixture) { f.connectMySQL(testenv.MySQL8(f.T)) },
}

func (f *ddlFixture) connectMySQL(at testenv.Server) {
	name := uniqueName()
	admin, err := sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(%s)/?multiStatements=true", at.User, at.Password, at.Addr))
	must(f.T, err)
	f.Cleanup(func() { admin.Close() })
	exec := func(ctx context.Context, text string) (sql.Result, error) { return admin.ExecContext(ctx, text) }
	administer(f.T, exec, "CREATE DATABASE "+name, "DROP DATABASE "+name)
	f.kind, f.exec = "mysql", func(text string) {
		_, err := exec(f.Context(), "USE "+name+"; "+text)
		must(f.T, err)
	}
	f.to, err = mysql.Open(mysql.Config(serverConfig(f.T, at, name)))
	must(f.T, err)
}

func inEveryDatabase(t *testing.T, load ingest.Load, test func(*ddlFixture)) {
	t.Parallel()
	load.Table = "sites"
	for kind, connect := range ddlDatabases {
		t.Run(kind, func(t *testing.T) {
			f := &ddlFixture{fixture: lake(t, load), kind: kind}
			connect(f)
			t.Cleanup(func() { f.to.Close() })
			test(f)
		})
	}
}

func (f *ddlFixture) retype(column, sqlType string) {
	if f.kind == "mysql" {
		f.exec(fmt.Sprintf("ALTER TABLE sites MODIFY %s %s", column, sqlType))
	} else {
		f.exec(fmt.Sprintf("ALTER TABLE sites ALTER COLUMN %s TYPE %s", column, sqlType))
	}
}

// wantDefinition takes the table's columns and types, without the tracking columns.
func (f *ddlFixture) wantDefinition(want string) {
	f.Helper()
	state, err := f.to.Checkpoint(f.Context(), "sites")
	must(f.T, err)
	var got []string
	for _, c := range state.Columns {
		if !strings.HasPrefix(c.Name, "_") {
			got = append(got, c.Name+" "+c.Type.String())
		}
	}
	f.equal(strings.Join(got, ", "), want)
}

func TestAdviceOnAUsersTypeIsGivenOnce(t *testing.T) {
	inEveryDatabase(t, ingest.Load{}, func(f *ddlFixture) {
		f.exec("CREATE TABLE sites (k bigint, active boolean)")
		f.write("a.csv", "k,active 1,true 2,maybe 3,perhaps ")
		for _, f.MaxRejects = range []int{0, 1} {
			_, err := f.try()
			if err == nil || strings.Count(err.Error(), "alter the column") != 1 {
				f.Errorf("with max_rejects %d, the error is %v, want one with the advice once", f.MaxRejects, err)
			}
		}
	})
}

func TestTypesOfAUsersTableDriveTheParse(t *testing.T) {
	inEveryDatabase(t, ingest.Load{SnakeCase: true}, func(f *ddlFixture) {
		const columns = "zip varchar(5) NOT NULL, unit_price numeric(8,2), active boolean, opened date, source varchar(9) DEFAULT 'feed'"
		f.exec(fmt.Sprintf(map[string]string{
			"postgres": "CREATE TYPE size AS ENUM ('s', 'm'); CREATE TABLE sites (id serial PRIMARY KEY, %s, ratio real, token uuid, size size)",
			"duckdb": "CREATE SEQUENCE ids; " +
				"CREATE TABLE sites (id integer DEFAULT nextval('ids') PRIMARY KEY, %s, ratio real, token uuid, size ENUM('s', 'm'))",
			"mysql": "CREATE TABLE sites (id int AUTO_INCREMENT PRIMARY KEY, %s, ratio float, token char(36), size ENUM('s', 'm'))",
		}[f.kind], columns))
		const definition = "id int64, zip string, unit_price decimal(8,2), active bool, opened date, source string, ratio float64, token string, size string"
		const token = "0a1b2c3d-0000-4000-8000-00000000000f"
		written := strings.ToUpper(token)
		if f.kind == "mysql" {
			written = token
		}
		f.writeRaw("a.csv", "Size,Active,ZIP,Unit Price,Opened,Ratio,Token\nm,Y,10001,$5,25/03/2024,0.1,"+written+"\n")
		f.run()
		f.writeRaw("b.csv", "zip,unit_price,active,opened,ratio,token,size\n00501,1.5,0,03/04/2024,,,s\n")
		for _, opts := range []ingest.Options{plain, refresh} {
			f.run(opts)
			f.wantDefinition(definition)
			f.want("zip,unit_price,active,opened,source,ratio,token,size",
				"00501,1.50,false,2024-04-03,feed,,,s 10001,5.00,true,2024-03-25,feed,0.10000000149011612,"+token+",m")
		}

		f.writeRaw("c.csv", "zip,unit_price,active,opened,ratio,token,size,floor\n10003,1.125,1,,,,s,2\n")
		f.fails(plain, connector.ErrParse, "in/c.csv", `["floor"]`, "schema_changes")
		f.fails(refresh, connector.ErrParse, "in/c.csv", `["floor"]`)
		f.wantDefinition(definition)
		f.run(ingest.Options{AllowSchemaChanges: true})
		f.wantDefinition(strings.Replace(definition, "decimal(8,2)", "decimal(9,3)", 1) + ", floor int64")
		f.want("zip,unit_price,source,floor", "00501,1.500,feed, 10001,5.000,feed, 10003,1.125,feed,2")
	})
}

func TestTypesThatTheUserChanged(t *testing.T) {
	inEveryDatabase(t, ingest.Load{Mode: ingest.Upsert, Key: []string{"k"}}, func(f *ddlFixture) {
		f.write("a.csv", "k,a,b,c,d,zip 1,1,1,1,1, ")
		f.run()
		f.retype("a", "numeric(12,2)")
		f.retype("b", "double precision")
		f.retype("c", "text")
		f.retype("d", map[string]string{"postgres": "numeric", "duckdb": "numeric(9,1)", "mysql": "numeric(9,1)"}[f.kind])
		if f.kind == "duckdb" { // It keeps no length, so the column would look untouched.
			f.retype("zip", "ENUM('10001', '00501', '4')")
		} else {
			f.retype("zip", "varchar(5)")
		}
		f.write("b.csv", "k,a,b,c,d,zip 2,2.5,2.5,2,2.5,10001 ")
		for _, opts := range []ingest.Options{plain, refresh} {
			f.run(opts)
			f.want("k,a,b,c,zip", "1,1.00,1.0,1, 2,2.50,2.5,2,10001")
			f.equal(strings.ReplaceAll(f.rows("sites", "d"), ".0", ""), "1 2.5")
		}
		f.write("c.csv", "k,a,b,c,d,zip 3,3,3,n/a,3,00501 ")
		f.run()
		f.want("c,zip", "1, 2,10001 n/a,00501")
		f.write("d.csv", "k,a,b,c,d,zip 4,4.125,4,4,4,4 ")
		f.fails(plain, connector.ErrParse, "4.125", "alter the column", "schema_changes")
	})
}

func TestColumnThatTheUserAddedAndFilesThenBring(t *testing.T) {
	inEveryDatabase(t, ingest.Load{}, func(f *ddlFixture) {
		f.write("a.csv", "k,gone 1,x ")
		f.run()
		f.exec("ALTER TABLE sites ADD COLUMN zip varchar(5); ALTER TABLE sites ADD COLUMN note text")
		f.write("b.csv", "k,gone,ZIP 2,x,10001 ")
		f.run()
		f.wantDefinition("k int64, gone string, zip string, note string")

		// A full refresh retypes and drops only the columns that the load made.
		f.write("a.csv", "k,zip 1.5,10002 ")
		f.write("b.csv", "k,zip 2,10001 ")
		f.run(refresh)
		f.wantDefinition("k float64, zip string, note string")
		f.want("k,zip", "1.5,10002 2.0,10001")
	})
}

func TestColumnsThatTheUserRemoved(t *testing.T) {
	inEveryDatabase(t, evolving, func(f *ddlFixture) {
		f.write("a.csv", "k,dropped,old 1,x,y ")
		f.run()
		f.exec("ALTER TABLE sites DROP COLUMN dropped; ALTER TABLE sites RENAME COLUMN old TO renamed")
		f.write("b.csv", "k 2 ")
		f.run()
		f.write("c.csv", "k,dropped,old 3,x,z ")
		f.fails(plain, connector.ErrParse, "in/c.csv", `"dropped", which was dropped from the table sites or renamed`)
		f.Fields = []ingest.Field{{Name: "dropped", Skip: true}, {Name: "old", Rename: "renamed"}}
		f.run()
		f.wantDefinition("k int64, renamed string")
		f.want("k,renamed", "1,y 2, 3,z")

		f.exec("ALTER TABLE sites DROP COLUMN _file")
		f.write("d.csv", "k 4 ")
		f.fails(plain, connector.ErrNotFound, "no longer has the column _file")
	})
}
