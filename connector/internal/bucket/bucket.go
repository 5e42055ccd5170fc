// Package bucket is the connector for object stores, without the parts that differ between S3, GCS and Azure.
// Those are behind the interface [Driver].
//
// Reading goes through package remote. For writing, package outbox stages each new object in a local file at
// Preview. Apply then sends one conditional request, which succeeds only if the object still has the version
// that Preview saw. The new object's metadata names the item that wrote it, so that Reconcile can tell after a
// lost response whether the write happened.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
)

// A Driver is a [remote.Driver] that can also write. It must never repeat a request that may have changed an
// object, and must report a failed precondition as connector.ErrChanged.
type Driver interface {
	remote.Driver

	// Attributes describes the current version of an object, and returns that version.
	Attributes(ctx context.Context, key string) (_ Attributes, version string, _ error)

	// Put writes an object atomically.
	Put(ctx context.Context, w Write) error

	// Delete removes an object, on condition that it still has the version of file.
	Delete(ctx context.Context, file remote.Info) error
}

// WriterKey is the key of an object's metadata that holds [Write.Writer].
const WriterKey = "berthitem"

// A Write describes an object to be written.
type Write struct {
	Key      string
	Replaces string // the version that must exist; if empty, the object must not exist
	Writer   string
	Content  *io.SectionReader
	Attributes
}

// Options are the settings that all buckets have.
type Options struct {
	Name     string
	Schemes  []string
	Bucket   string
	Prefix   string
	Endpoint string
	Plans    string
	Log      effects.LogPolicy
	Logger   *slog.Logger

	// Secrets lists the secrets that connect reads. When one of them changes, connect is called again.
	Secrets []connector.Secret

	// Now is the clock; nil means [time.Now].
	Now func() time.Time
}

// A Conn is a connection to a prefix of a bucket.
type Conn struct {
	connector.Remote
	*outbox.Outbox[state]

	store    io.Closer
	runs     *filescan.Conn
	endpoint string
	writable bool
}

var (
	_ connector.Connector = (*Conn)(nil)
	_ connector.Hosted    = (*Conn)(nil)
	_ effects.Resolver    = (*Conn)(nil)
	_ effects.PlanStore   = (*Conn)(nil)
)

var bucketName = regexp.MustCompile(`^[\w$][\w.-]*$`)

// Open validates the options and returns a connection. It calls connect at the first request.
func Open(opts Options, connect func() (Driver, error)) (*Conn, error) {
	if !bucketName.MatchString(opts.Bucket) {
		return nil, connector.Errorf(connector.ErrInvalid, `%s: give the bare name of a bucket or container, and any folder in it as "prefix"`, opts.Name)
	}
	if opts.Endpoint != "" && !isBareURL(opts.Endpoint) {
		return nil, connector.Errorf(connector.ErrInvalid, `%s: "endpoint" must be an http or https URL with no user and no query`, opts.Name)
	}
	if err := opts.Log.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", opts.Name, err)
	}
	prefix, err := remote.Prefix(opts.Prefix)
	if err != nil {
		return nil, err
	}
	var roots []string
	for _, scheme := range opts.Schemes {
		roots = append(roots, scheme+"://"+opts.Bucket+"/"+prefix)
	}
	store := remote.New(roots, prefix, func() (Driver, error) { return &renewingDriver{connect: connect, secrets: opts.Secrets}, nil })
	plans := outbox.New(target{opts.Name, store}, outbox.Options{
		Connection: opts.Name, Dir: opts.Plans, TargetID: roots[0] + " " + opts.Endpoint, Parallel: 8,
		Log: opts.Log, Logger: opts.Logger, Now: opts.Now,
	})
	return &Conn{store, plans, store, filescan.New(opts.Name, store), strings.TrimSuffix(opts.Endpoint, "/"), opts.Plans != ""}, nil
}

func isBareURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

// ExactlyOne reports whether exactly one of its arguments is true. Connectors use it to check that one
// authentication method is configured.
func ExactlyOne(ways ...bool) bool {
	n := 0
	for _, chosen := range ways {
		if chosen {
			n++
		}
	}
	return n == 1
}

// Endpoint implements [connector.Hosted].
func (c *Conn) Endpoint() string { return c.endpoint }

// Sources lists the sources "files" and "contents". The first takes effects if a directory for plans is
// configured.
func (c *Conn) Sources(ctx context.Context) ([]connector.Source, error) {
	sources, err := c.runs.Sources(ctx)
	for i := range sources {
		if c.writable && sources[i].Name == connector.Files {
			sources[i].Effects = []string{effects.WriteFile{}.Kind(), effects.DeleteFile{}.Kind()}
		}
	}
	return sources, err
}

// Begin starts a Run, which pins each object at its first use.
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	return c.runs.Begin(ctx, opts)
}

// Close ends the Runs and the reads that are still open.
func (c *Conn) Close() error { return errors.Join(c.runs.Close(), c.store.Close()) }
