package storetest

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/remote"
	"github.com/berthdata/berth/effects"
)

// A Bucket is a Server that takes effects. Its Put uses its driver.
type Bucket struct {
	Server
	Driver bucket.Driver

	// Ignores names the preconditions that the server ignores: "create", "replace", "delete", "create in parts" or
	// "replace in parts".
	Ignores []string

	// Attributes are all those that the server stores.
	Attributes bucket.Attributes

	// Protection is the body of a 412 that the service sends for a lease or a policy, and ProtectionCode is the code in it.
	Protection, ProtectionCode string
}

// RunBucket runs [Run], and the tests that are about buckets.
func RunBucket(t *testing.T, b Bucket) {
	t.Cleanup(func() { b.Driver.Close() })
	b.Put = func(key, content string) error { return Put(t.Context(), b.Driver, key, content) }
	b.Effects = []effects.Effect{effects.WriteFile{}, effects.DeleteFile{}}
	Run(t, b.Server)
	b.run(t, map[string]func(*place){
		"Dialect": testDialect,
		"Pages":   b.testPages, "Conditions": b.testConditions,
		"OddWrites": testOddWrites, "Large": testLarge, "CutCommit": testCutCommit,
		"ServerErrors": testServerErrors, "Protected": b.testProtected, "CopiedAttributes": b.testCopiedAttributes,
	})
}

// NewWrite returns the write of an object by another program.
func NewWrite(key, replaces, content string) bucket.Write {
	return bucket.Write{
		Key: key, Replaces: replaces, Writer: "another", Attributes: bucket.Attributes{ContentType: "text/plain"},
		Content: io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))),
	}
}

// Put writes an object, replacing any that exists.
func Put(ctx context.Context, d bucket.Driver, key, content string) error {
	old, err := d.Stat(ctx, key)
	if err != nil && !errors.Is(err, connector.ErrNotFound) {
		return err
	}
	return d.Put(ctx, NewWrite(key, old.Version, content))
}

type shortPages struct {
	remote.Driver
	pages *int
}

func (d shortPages) List(ctx context.Context, q remote.Query) (remote.Page, error) {
	*d.pages++
	q.PageSize = 2
	return d.Driver.List(ctx, q)
}

func (b Bucket) testPages(p *place) {
	all := []string{"a b", "b+", "c/d", "c/e", "f%", "g", "h"}
	for _, path := range all {
		p.put(path, "x")
	}
	p.put("empty/", "")
	p.put("c_$folder$", "")
	for glob, want := range map[string][]string{"**": all, "*": {"a b", "b+", "f%", "g", "h"}} {
		d := shortPages{b.Driver, new(int)}
		store := remote.New([]string{"test://"}, p.folder+"/", func() (shortPages, error) { return d, nil })
		if got, err := Paths(p, store, glob); err != nil || !slices.Equal(got, want) || *d.pages < 3 {
			p.Errorf("%s lists %q, %v in %d pages; want %q", glob, got, err, *d.pages, want)
		}
	}
}

// testConditions tests the preconditions of the requests themselves, without the check that Commit makes first.
func (b Bucket) testConditions(p *place) {
	ctx, key, large := p.Context(), p.folder+"/f", strings.Repeat("x", bucket.PartSize+1)
	p.put("f", "first")
	stale, err := b.Driver.Stat(ctx, key)
	Must(p, err)
	stale.Key = key
	for name, request := range map[string]func() error{
		"create":           func() error { return b.Driver.Put(ctx, NewWrite(key, "", "ours")) },
		"replace":          func() error { return b.Driver.Put(ctx, NewWrite(key, stale.Version, "ours")) },
		"create in parts":  func() error { return b.Driver.Put(ctx, NewWrite(key, "", large)) },
		"replace in parts": func() error { return b.Driver.Put(ctx, NewWrite(key, stale.Version, large)) },
		"delete":           func() error { return b.Driver.Delete(ctx, stale) },
	} {
		if !slices.Contains(b.Ignores, name) {
			p.put("f", "second")
			WantError(p, name, request(), connector.ErrChanged)
			p.wantContent(p.open(p.Addr), "f", "second")
		}
	}
}

// WantStoredBytes checks the read of an object that put stores with the
// Content-Encoding gzip.
func WantStoredBytes(t *testing.T, d bucket.Driver, put func(key, content string) error) {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, strings.Repeat("a,b\n", 1000))
	Must(t, errors.Join(err, w.Close()))
	key := Name()
	Must(t, put(key, packed.String()))
	store := remote.New([]string{"test://"}, "", func() (bucket.Driver, error) { return d, nil })
	if got, err := Content(t, store, key); err != nil || got != packed.String() {
		t.Errorf("%d stored bytes read as %d, %v", packed.Len(), len(got), err)
	}
}
