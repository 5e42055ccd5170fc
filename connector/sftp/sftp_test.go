//go:build unix

package sftp

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/storetest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func at(addr string, c Config) Config {
	host, port, _ := net.SplitHostPort(addr)
	c.Host = host
	c.Port, _ = strconv.Atoi(port)
	return c
}

func openSSH(t *testing.T) (Config, string) {
	server := testenv.SFTP(t)
	key, err := os.ReadFile(filepath.Join(server.Path, "host_key.pub"))
	storetest.Must(t, err)
	private := connector.Secret{Path: filepath.Join(server.Path, "client_key")}
	return at(server.Addr, Config{User: server.User, Root: t.TempDir(), PrivateKey: private, HostKey: string(key)}), server.Addr
}

func open(t *testing.T, c Config) *Conn {
	t.Helper()
	conn, err := Open(c)
	storetest.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

var clock atomic.Int64

// put rewrites a file in place, at a new time long ago.
func put(path, content string) error {
	then := time.Unix(1e9+clock.Add(1), 0)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644), os.Chtimes(path, then, then))
}

func TestServer(t *testing.T) {
	config, addr := openSSH(t)
	storetest.Run(t, storetest.Server{
		Addr: addr, Secrets: []string{"PRIVATE KEY"},
		Put: func(key, content string) error { return put(filepath.Join(config.Root, key), content) },
		Open: func(addr, folder, _ string) (storetest.Conn, error) {
			c := at(addr, config)
			c.Root = filepath.Join(c.Root, folder)
			return Open(c)
		},
	})
}

func TestLinks(t *testing.T) {
	c, _ := openSSH(t)
	above := c.Root
	root := filepath.Join(above, "root")
	storetest.Must(t, errors.Join(
		put(root+"/dir/file", "inside"), put(root+"-next/file", "outside"), os.Symlink(root, above+"/alias"), syscall.Mkfifo(root+"/pipe", 0o644)))
	for name, target := range map[string]string{
		"relative": "dir/file", "absolute": root + "/dir/file", "dir/back": "../relative", "folder": "dir", "loop": "loop", "dangling": "absent",
		"up": "../root-next/file", "out": root + "-next/file", "above": "..", "winding": root + "/../root-next/file",
	} {
		storetest.Must(t, os.Symlink(target, filepath.Join(root, name)))
	}
	c.Root = above + "/alias"
	conn := open(t, c)
	inside := []string{"absolute", "dir/back", "dir/file", "relative"}
	if got, err := storetest.Paths(t, conn, "**"); err != nil || !slices.Equal(got, inside) {
		t.Errorf("listed %q, %v", got, err)
	}
	for _, path := range append(inside, "folder/file") {
		if got, err := storetest.Content(t, conn, path); err != nil || got != "inside" {
			t.Errorf("%s reads as %q, %v", path, got, err)
		}
	}
	for path, kind := range map[string]error{
		"up": connector.ErrOutsideRoot, "out": connector.ErrOutsideRoot, "above/root-next/file": connector.ErrOutsideRoot, "winding": connector.ErrOutsideRoot,
		"loop": connector.ErrInvalid, "dangling": connector.ErrNotFound, "pipe": connector.ErrNotFound,
	} {
		_, err := storetest.Content(t, conn, path)
		storetest.WantError(t, path, err, kind)
	}
	_, err := storetest.Paths(t, conn, "above/**")
	storetest.WantError(t, "listing through a link", err, connector.ErrOutsideRoot)
}

// A file that is rewritten within a second keeps its version, so no read may come before.
func TestFreshFile(t *testing.T) {
	c, _ := openSSH(t)
	conn, path := open(t, c), filepath.Join(c.Root, "f")
	storetest.Must(t, os.WriteFile(path, []byte(storetest.Noise(1, 2<<20)), 0o644))
	object, err := conn.Open(t.Context(), "f", "")
	storetest.Must(t, err)
	defer object.Close()
	_, err = object.ReadAt(make([]byte, 1), 0)
	storetest.Must(t, err)
	storetest.Must(t, os.WriteFile(path, []byte(storetest.Noise(2, 2<<20)), 0o644))
	_, err = object.ReadAt(make([]byte, 1), 1<<20)
	storetest.WantError(t, "reading on", err, connector.ErrChanged)
}

// A server may show each user other files as "/".
func TestURLsOfTwoUsers(t *testing.T) {
	var remotes []connector.Remote
	for _, user := range []string{"ann", "bob"} {
		remotes = append(remotes, open(t, Config{Host: "h.invalid", User: user, Root: "/", Password: connector.SecretText("x"), KnownHosts: "absent"}))
	}
	for url, want := range map[string]int{"sftp://ann@h.invalid/f": 0, "sftp://bob@h.invalid:22/f": 1} {
		if i, _, err := connector.Locate(remotes, url); i != want || err != nil {
			t.Errorf("%s is in connection %d, %v", url, i, err)
		}
	}
	_, _, err := connector.Locate(remotes, "sftp://h.invalid/f")
	storetest.WantError(t, "a URL with no user", err, connector.ErrInvalid)
}

func TestConfig(t *testing.T) {
	const (
		who     = `"host": "127.0.0.1", "port": $PORT, "user": "u", "password": {"env": "BERTH_UNSET"}`
		trusted = `, "known_hosts": "absent"`
	)
	storetest.WantConfigs(t, "sftp", who+trusted+`, "root": "/in"`, "sftp://127.0.0.1:$PORT/in/ sftp://u@127.0.0.1:$PORT/in/",
		who+`, "root": "/"`,
		who+`, "root": "/", "host_key": "hunter2"`,
		who+trusted+`, "root": "in"`,
		who+trusted+`, "root": "/in/.."`,
		`"host": "127.0.0.1", "user": "u", "root": "/"`+trusted,
		`"host": "u:hunter2@127.0.0.1", "user": "u", "root": "/", "password": {"env": "P"}`+trusted,
	)
}
