package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestArgumentsThatAreNotUTF8AreRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.csv"), []byte("name\nann\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"store", "caf\xe9.csv", "--from", "a.csv", "--yes"},
		{"convert", "a.csv", "caf\xe8.csv"},
		{"convert", "a.csv", "b.csv", "--set-out=null_values=\xff"},
		{"read", "a.csv", "--where", "name = '\xff'"},
	} {
		cmd := exec.CommandContext(t.Context(), "berth", args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != exitUsage || !strings.Contains(string(out), "is not UTF-8") {
			t.Errorf("%q: %v, %s", args, err, out)
		}
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder has %v, %v", entries, err)
	}
}
