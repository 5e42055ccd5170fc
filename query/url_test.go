package query_test

import (
	"context"
	"io"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/filescan/remotetest"
	"github.com/berthdata/berth/query"
)

// A bucket is a connection in memory, which only says that it takes effects.
type bucket struct {
	*filescan.Conn
	*remotetest.Remote
	effects.Applier
}

func (bucket) Sources(context.Context) ([]connector.Source, error) {
	return []connector.Source{{Name: connector.Files, Effects: []string{effects.WriteFile{}.Kind(), effects.DeleteFile{}.Kind()}}}, nil
}

func (p *fixture) addBucket(name, root string, files map[string]string) *remotetest.Remote {
	store := remotetest.New(root, files)
	p.ReadThrough(store)
	p.opts.Connections[name] = bucket{Conn: filescan.New(name, store), Remote: store}
	return store
}

func TestURLs(t *testing.T) {
	p := shop(t)
	p.addBucket("lake", "gs://b/p/", map[string]string{"in/a.csv": "n\n1\n", "in/b.csv": "n\n2\n"})
	unnamed := p.addBucket("unnamed", "s3://b/", nil)
	p.want("SELECT what FROM 'gs://b/p/in/*.csv' JOIN 'local://log.csv' USING (n)", "what; start")
	for range 2 {
		p.want("FROM read_csv('gs://b/p/in/*.csv', filename = true)", "n,filename; 1,gs://b/p/in/a.csv; 2,gs://b/p/in/b.csv")
		p.want("FROM glob('gs://b/p/**/b.*')", "file; gs://b/p/in/b.csv")
		p.want("SELECT path FROM LIST_FILES(lake, glob => 'in/a*') UNION ALL SELECT max(path) FROM lake.files", "path; in/a.csv; in/b.csv")
		p.refuses("FROM 'gs://b/q/a.csv'", connector.ErrOutsideRoot, "gs://b/p/, s3://b/")
		delete(p.opts.Connections, "local")
	}
	if requests, _ := unnamed.Counts(); requests > 0 {
		t.Errorf("a connection that no program names got %d requests", requests)
	}
}

func TestEffectsOnObjects(t *testing.T) {
	p := shop(t)
	store := p.addBucket("lake", "gs://b/p/", map[string]string{"in/a.csv": "n\n1\n"})
	entry, _ := store.Stat(t.Context(), "in/a.csv")
	only := func(program string) effects.Effect {
		items, err := p.prepare(program).Effects(t.Context())
		if err != nil || len(items) != 1 {
			t.Fatalf("%s: got %v, %v", program, items, err)
		}
		return items[0]
	}
	for _, files := range []string{"SELECT path FROM lake.files", "SELECT file AS path FROM glob('gs://b/p/in/*')", "SELECT _file AS path FROM 'gs://b/p/in'"} {
		if got := only(files + " |> EFFECT DELETE lake.files ID path"); got != (effects.DeleteFile{Path: "in/a.csv", IfVersion: entry.Version}) {
			t.Errorf("%s: got %+v", files, got)
		}
	}
	put := only("FROM local.contents |> WHERE path = 'log.csv' |> EFFECT STORE lake.files SET (path = 'gs://b/p/' || path, content = content)").(effects.WriteFile)
	if content, err := io.ReadAll(put.Content); err != nil || put.Path != "log.csv" || string(content) != "n,what\n1,start\n" {
		t.Errorf("got %q at %s, %v", content, put.Path, err)
	}
	_, err := query.Preview(t.Context(), "SELECT 'gs://b/q/a.csv' AS path |> EFFECT DELETE lake.files ID path", p.opts)
	p.wantError(err, connector.ErrOutsideRoot, "a URL outside the target", "gs://b/p/")

	p.apply("FROM lake.contents |> EFFECT STORE local.files SET (path = path, content = content)")
	p.WantFiles("in/*", map[string]string{"in/a.csv": "n\n1\n"})
}
