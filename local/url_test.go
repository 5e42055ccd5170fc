package local_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/filescan/remotetest"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

func TestURLs(t *testing.T) {
	outer := remotetest.New("s3://b/", map[string]string{"a.csv": "n\n1\n", "p/t/a.csv": "n\n0\n"})
	inner := remotetest.New("s3://b/p/", map[string]string{"t/a.csv": "n\n2\n", "t/b.csv": "n\n3\n"})
	f := newFixture(t, local.Config{
		Remotes: []connector.Remote{outer, inner},
		Tables:  map[string]local.Table{"t": {Path: "s3://b/p/t/*.csv"}, "here": {Path: "local://a.csv"}},
	}, map[string]string{"a.csv": "n\n4\n"})
	run := f.begin(connector.RunOptions{})
	inner.Put("t/c.csv", "n\n5\n") // Begin has pinned the table.
	f.wantRows(run, connector.Scan{Source: "t", Columns: []string{"n", "_file"}}, "2 | s3://b/p/t/a.csv\n3 | s3://b/p/t/b.csv")
	f.wantRows(run, connector.Scan{Path: "s3://b/a.csv"}, "1")
	f.wantRows(run, connector.Scan{Source: "here"}, "4")
	f.wantRows(run, connector.Scan{Source: connector.Files, Path: "local://*.csv", Columns: []string{"path"}}, "a.csv")
	_, err := f.rows(run, connector.Scan{Path: "s3://bb/a.csv"})
	f.wantKind(err, connector.ErrOutsideRoot, "s3://b/, s3://b/p/")

	rows, err := run.Read(t.Context(), connector.Scan{Source: connector.Contents, Path: "s3://b/*.csv"})
	f.must(err)
	for file, err := range connector.Rows[struct{ Content connector.ContentRef }](rows) {
		f.must(err)
		plan, err := f.Preview(t.Context(), effects.WriteFile{Path: "local://copy.csv", Ref: file.Content})
		f.must(err)
		_, err = f.Apply(t.Context(), plan)
		f.must(err)
	}
	f.wantRows(run, connector.Scan{Path: "copy.csv"}, "1")
}

func TestNoEffectReachesAURL(t *testing.T) {
	store := remotetest.New("s3://b/", map[string]string{"a.csv": "n\n1\n"})
	for _, table := range []local.Table{{Path: "s3://b/a.csv"}, {Path: "s3://b/t/"}, {Path: "s3://b/t", Format: "iceberg"}} {
		table.Key = []string{"n"}
		f := newFixture(t, local.Config{Remotes: []connector.Remote{store}, Tables: map[string]local.Table{"t": table}}, map[string]string{"a.csv": ""})
		rows := func() array.RecordReader { return connector.FromSlice([]struct{ N int64 }{{1}}) }
		for _, e := range []effects.Effect{
			effects.StoreRows{Table: "t", Rows: rows()}, effects.CreateTable{Table: "t", Rows: rows(), Replace: true},
			effects.AppendRows{Table: "t", Rows: rows()}, effects.UpsertRows{Table: "t", Rows: rows()},
			effects.DeleteRows{Table: "t", Keys: rows()}, effects.CompactTable{Table: "t"},
			effects.WriteFile{Path: "s3://b/b.csv", Rows: rows()}, effects.DeleteFile{Path: "s3://b/a.csv"}, effects.Move{Path: "a.csv", Destination: "s3://b/b.csv"},
		} {
			_, err := f.Preview(t.Context(), e)
			f.wantKind(err, connector.ErrUnsupported, "connection of its bucket")
		}
		_, err := f.Sources(t.Context())
		f.must(err)
	}
	if requests, _ := store.Counts(); requests > 0 {
		t.Errorf("%d requests were made", requests)
	}
}

func TestASilentBucketHoldsUpNoOtherTable(t *testing.T) {
	store := remotetest.New("s3://b/", map[string]string{"a.csv": "n\n1\n"})
	tables := map[string]local.Table{"far": {Path: "s3://b/a.csv"}, "near": {Path: "a.csv"}}
	f := newFixture(t, local.Config{Remotes: []connector.Remote{store}, Tables: tables}, map[string]string{"a.csv": "n\n2\n"})
	_, resume := store.Stall()
	run := f.begin(connector.RunOptions{})
	f.wantRows(run, connector.Scan{Source: "near"}, "2")
	resume()
	f.wantRows(run, connector.Scan{Source: "far"}, "1")
}

// icebergFiles returns those of a table, and the location that its metadata has for it.
func icebergFiles(t *testing.T, prefix string) (files map[string]string, location string) {
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t", Format: "iceberg"}}}, nil)
	localtest.Store(f, "t", []struct{ N int64 }{{1}})
	localtest.Store(f, "t", []struct{ N int64 }{{2}})
	files, table := map[string]string{}, os.DirFS(filepath.Join(f.Root(), "t"))
	if err := fs.WalkDir(table, ".", func(path string, _ fs.DirEntry, err error) error {
		if content, isFolder := fs.ReadFile(table, path); isFolder == nil {
			files[prefix+path] = string(content)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files, filepath.Join(f.Root(), "t")
}

func TestIcebergAtAURL(t *testing.T) {
	files, _ := icebergFiles(t, "[w]/t/")
	f := newFixture(t, local.Config{
		Remotes: []connector.Remote{remotetest.New("s3://b/p/", files)},
		Tables:  map[string]local.Table{"t": {Path: "s3://b/p/[w]/t"}},
	}, nil)
	f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Where: connector.Eq("n", 2)}, "2")
	if snapshots, err := f.Snapshots(t.Context(), "t"); err != nil || len(snapshots) != 2 {
		t.Errorf("got %v, %v", snapshots, err)
	}
}

func TestIcebergMetadataLeadsToAURL(t *testing.T) {
	files, location := icebergFiles(t, "t/")
	lists := regexp.MustCompile(`("manifest-list":\s*")[^"]*` + regexp.QuoteMeta(location))
	for path, content := range files {
		if strings.HasSuffix(path, ".json") {
			files[path] = lists.ReplaceAllString(content, "${1}s3a://other/t")
		}
	}
	f := newFixture(t, local.Config{}, files)
	_, err := f.rows(f.begin(connector.RunOptions{}), connector.Scan{Path: "t"})
	f.wantKind(err, connector.ErrOutsideRoot, "s3://other/t/metadata")
	f = newFixture(t, local.Config{Remotes: []connector.Remote{remotetest.New("s3://other/", files)}}, files)
	f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Path: "t", Where: connector.Eq("n", 2)}, "2")
}

type memoryBucket struct {
	*filescan.Conn
	*remotetest.Remote
}

func init() {
	connector.Register("memory", func(s connector.Settings) (connector.Connector, error) {
		store := remotetest.New("s3://"+s.Name+"/", map[string]string{"a.csv": "n\n" + s.Name + "\n"})
		return memoryBucket{filescan.New(s.Name, store), store}, nil
	})
}

func TestLoadHandsOverEveryRemote(t *testing.T) {
	f := newFixture(t, local.Config{}, map[string]string{"berth.json": `{"connections": {
		"a": {"connector": "memory"}, "m": {"connector": "local", "root": "."}, "z": {"connector": "memory"}}}`})
	connections, err := connector.Load(f.path("berth.json"))
	f.must(err)
	defer connections.Close()
	run, err := connections["m"].Begin(t.Context(), connector.RunOptions{})
	f.must(err)
	for _, name := range []string{"a", "z"} {
		f.wantRows(run, connector.Scan{Path: "s3://" + name + "/a.csv"}, name)
	}
}

func TestLinksNoSDKOrDriver(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{.ImportPath}}{{if .CgoFiles}} (cgo){{end}}", ".")
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	deps, err := list.Output()
	if err != nil || !strings.Contains(string(deps), "/internal/filescan\n") {
		t.Fatalf("go list: %v\n%s", err, deps)
	}
	heavy := regexp.MustCompile(`(?im)^.*(duckdb|aws|minio|azure|cloud\.google|google\.golang\.org/(api|grpc)|oauth2|jackc|mysql|sftp|crypto/ssh|berth/connector/|cgo\)).*$`)
	if found := heavy.FindAllString(string(deps), -1); found != nil {
		t.Errorf("local links %q", found)
	}
}
