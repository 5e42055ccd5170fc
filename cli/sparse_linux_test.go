package cli

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

func TestSparseKeysTakeLittleMemory(t *testing.T) {
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector multiplies the use of memory")
	}
	var rows bytes.Buffer
	for id := range 30_000 {
		fmt.Fprintf(&rows, `{"id":%d,"k%d":1}`+"\n", id, id%1000)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "sparse.jsonl"), rows.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"read", "sparse.jsonl", "--format", "csv"},
		{"convert", "sparse.jsonl", "sparse.parquet"},
		{"query", "SELECT sum(k7) FROM 'sparse.jsonl'"},
	} {
		cmd := exec.CommandContext(t.Context(), "berth", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOMAXPROCS=2")
		if peak := watchPeakMemory(t, cmd); peak > 256<<20 {
			t.Errorf("berth %s took %d MiB", args[0], peak>>20)
		}
	}
}

// watchPeakMemory runs cmd, and returns the most resident memory that it was seen to have
// had. The peak that wait4 reports would include that of this process, which started it.
func watchPeakMemory(t *testing.T, cmd *exec.Cmd) (peak int64) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		_, field, _ := bytes.Cut(status, []byte("VmHWM:"))
		var kibibytes int64
		if _, err := fmt.Sscan(string(field), &kibibytes); err != nil {
			break // A process that has exited has no memory.
		}
		peak = max(peak, kibibytes<<10)
		time.Sleep(10 * time.Millisecond)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, &stderr)
	}
	return peak
}
