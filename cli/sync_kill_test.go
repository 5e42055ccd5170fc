package cli

import (
	"crypto/rand"
	"flag"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var kills = flag.Int("kills", 2, "how often a load is killed, on each destination and in each mode")

var killedModes = map[string]struct{ settings, columns string }{
	"mirror":  {``, ``},
	"append":  {`, "archive_to": "done"`, ``},
	"replace": {``, ``},
	"upsert":  {`, "key": ["id"], "latest_by": "round", "archive_to": "done"`, ``},
	"history": {`, "key": ["id"], "latest_by": "round"`, `,_valid_from,_valid_to,_current`},
}

// Two folders get the same deliveries. One's loads run undisturbed, and the other's are killed.
func TestKilledLoads(t *testing.T) {
	iceberg := func(*testing.T, string) serverFixture {
		return serverFixture{entry: `"connector": "local", "root": "."`}
	}
	for name, destination := range map[string]func(*testing.T, string) serverFixture{
		"iceberg": iceberg, "duckdb": duckdbFile, "postgres": postgresDatabase, "mysql": mysqlDatabase, "pgbouncer": pooledDatabase,
	} {
		for mode, m := range killedModes {
			if name == "pgbouncer" && mode != "upsert" { // One mode shows that a killed run frees its claim.
				continue
			}
			t.Run(name+"/"+mode, func(t *testing.T) {
				t.Parallel()
				var folders [2]loadFolder
				for i := range folders {
					dest := destination(t, "berth"+strings.ToLower(rand.Text()))
					folders[i] = loadFolder{t, t.TempDir(), dest.secret}
					folders[i].write("berth.json", fmt.Sprintf(`{"connections": {"local": {"connector": "local", "root": "."}, "dest": {%s}},
						"loads": {"t": {"path": "in/*.csv", "to": "dest.t", "settle": "0s", "mode": %q%s}}}`, dest.entry, mode, m.settings))
				}
				calm, rough, r := folders[0], folders[1], mathrand.New(mathrand.NewPCG(1, 2))
				for round, killed := 0, 0; killed < *kills; round++ {
					deliver(r, round, calm, rough)
					start := time.Now()
					calm.sync()
					took := time.Since(start)
					for n := 0; n < 4 && killed < *kills && rough.kill(time.Duration(r.Float64()*float64(took))); n++ {
						killed++
					}
					rough.sync()
					if diff := cmp.Diff(calm.state(m.columns), rough.state(m.columns)); diff != "" {
						t.Fatalf("round %d (-undisturbed +killed):\n%s", round, diff)
					}
				}
			})
		}
	}
}

// deliver writes two files, and removes a third if it is there.
func deliver(r *mathrand.Rand, round int, folders ...loadFolder) {
	for i, n := range r.Perm(5)[:3] {
		name, text := fmt.Sprintf("in/%d.csv", n), "id,round,note\n"
		for _, id := range r.Perm(30)[:10] {
			text += fmt.Sprintf("%d,%d,note %d\n", id, 2*round+i, r.IntN(3))
		}
		for _, s := range folders {
			if i < 2 {
				s.write(name, text)
			} else {
				must(s.t, os.RemoveAll(filepath.Join(s.dir, name)))
			}
		}
	}
}

// A loadFolder is a folder with a configuration.
type loadFolder struct {
	t           *testing.T
	dir, secret string
}

func (s loadFolder) write(name, text string) {
	path := filepath.Join(s.dir, name)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(s.t, os.WriteFile(path, []byte(text), 0o600))
}

func (s loadFolder) berth(args ...string) *exec.Cmd {
	cmd := exec.Command("berth", args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "DEST_SECRET="+s.secret)
	return cmd
}

// sync waits out the claim that a server may still hold for a killed process.
func (s loadFolder) sync() {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		cmd := s.berth("sync")
		out, err := cmd.CombinedOutput()
		if err == nil {
			return
		} else if cmd.ProcessState.ExitCode() != exitConflict || time.Now().After(deadline) {
			s.t.Fatalf("%v: %s", err, out)
		}
	}
}

// kill starts a load, and reports whether it was still running to be killed.
func (s loadFolder) kill(after time.Duration) bool {
	cmd := s.berth("sync")
	must(s.t, cmd.Start())
	defer time.AfterFunc(after, func() { _ = cmd.Process.Kill() }).Stop()
	return cmd.Wait() != nil && !cmd.ProcessState.Exited()
}

// state returns the rows of the table, and the content of each file with its top folder.
func (s loadFolder) state(moreColumns string) []string {
	out, err := s.berth("read", "dest.t", "--columns", "id,round,note,_file,_deleted"+moreColumns, "--format", "csv").Output()
	must(s.t, err)
	lines, root := strings.Split(string(out), "\n"), os.DirFS(s.dir)
	must(s.t, fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if top, _, _ := strings.Cut(path, "/"); err == nil && filepath.Ext(path) == ".csv" {
			out, err = fs.ReadFile(root, path)
			lines = append(lines, top+": "+string(out))
		}
		return err
	}))
	return slices.Sorted(slices.Values(lines))
}
